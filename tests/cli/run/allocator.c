/* A bump allocator that defines malloc, for linking into a program or as a shared library. */
#include <stdlib.h>
#include <string.h>

constexpr size_t HEADER_SIZE = 16;

alignas(HEADER_SIZE) static char arena[1 << 20];
static size_t used_bytes;

void *malloc(size_t size) {
    if (size > sizeof arena - used_bytes - 4 * HEADER_SIZE)
        return nullptr;
    char *header = arena + used_bytes;
    memcpy(header, &size, sizeof size);
    used_bytes += (size / HEADER_SIZE + 2) * HEADER_SIZE;
    return header + HEADER_SIZE;
}

void free(void *) {
}

void *calloc(size_t count, size_t size) {
    return malloc(count * size); /* the arena is zeroed, and never reused */
}

void *realloc(void *block, size_t size) {
    size_t old_size = 0;
    if (block)
        memcpy(&old_size, (char *)block - HEADER_SIZE, sizeof old_size);
    void *new_block = malloc(size);
    if (block && new_block)
        memcpy(new_block, block, old_size < size ? old_size : size);
    return new_block;
}
