#include "alloc/malloc/poison.h"

#include <string.h>

#include "base/fatal.h"

constexpr unsigned char POISON_BYTE = 0xdf;

void poison_fill(void *block, size_t size) {
    memset(block, POISON_BYTE, size);
}

void poison_check(const void *block, size_t size) {
    const unsigned char *bytes = block;
    if (bytes[0] == POISON_BYTE && memcmp(bytes, bytes + 1, size - 1) == 0)
        return;
    size_t offset = 0;
    while (offset < size - 1 && bytes[offset] == POISON_BYTE)
        offset++;
    fatal("the free block %p of %zu bytes was written at offset %zu; look for a use after free, or "
          "an overrun of the block before it",
          block, size, offset);
}
