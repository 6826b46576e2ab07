/* The result of each call for boundary values of its arguments. */
#include "contract.h"

static const size_t sizes[] = {1,         8,       9,       24, 100, 1025, 32 * KIB, 32 * KIB + 1,
                               300 * KIB, 5 * MIB, 33 * MIB};
static const size_t impossible_size_values[] = {
    SIZE_MAX,    SIZE_MAX - 4095, SIZE_MAX - 8191, (size_t)PTRDIFF_MAX + 1,
    PTRDIFF_MAX, (size_t)1 << 47, (size_t)1 << 46};

#define REQUIRE_FAILS(call, error) REQUIRE((errno = 0, !OPAQUE(call)) && errno == (error))

CONTRACT(size_zero) {
    size_t zero = OPAQUE((size_t)0);
    void *blocks[] = {malloc(zero),        malloc(zero),           calloc(zero, 5),
                      calloc(5, zero),     realloc(nullptr, zero), aligned_alloc(64, zero),
                      memalign(MIB, zero), valloc(zero),           pvalloc(zero)};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        REQUIRE(blocks[i]);
        for (size_t j = 0; j < i; j++)
            REQUIRE(blocks[i] != blocks[j]);
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
    size_t before = read_heap_stats().allocated;
    void *results[] = {realloc(allocate_filled(100, 1), zero),
                       realloc(allocate_filled(MIB, 1), zero)};
#ifdef __GLIBC__
    REQUIRE(!results[0] && !results[1]);
#else
    REQUIRE(results[0] && results[1]);
    free(results[0]);
    free(results[1]);
#endif
    REQUIRE(read_heap_stats().allocated == before);
    free(OPAQUE((char *)nullptr));
    REQUIRE(malloc_usable_size(nullptr) == 0);
}

CONTRACT(impossible_sizes) {
    for (size_t i = 0; i < COUNT_OF(impossible_size_values); i++) {
        size_t size = OPAQUE(impossible_size_values[i]);
        REQUIRE_FAILS(malloc(size), ENOMEM);
        REQUIRE_FAILS(calloc(size, 1), ENOMEM);
        REQUIRE_FAILS(calloc(size, size), ENOMEM);
        REQUIRE_FAILS(aligned_alloc(64, size), ENOMEM);
        REQUIRE_FAILS(memalign(128 * MIB, size), ENOMEM);
        REQUIRE_FAILS(valloc(size), ENOMEM);
        REQUIRE_FAILS(pvalloc(size), ENOMEM);
        void *untouched = &size;
        REQUIRE(posix_memalign(&untouched, 64, size) == ENOMEM && untouched == &size);
    }
    REQUIRE_FAILS(calloc(OPAQUE((size_t)1 << 32), (size_t)1 << 32), ENOMEM);
    REQUIRE_FAILS(aligned_alloc(OPAQUE((size_t)1 << 63), 1), ENOMEM);
    dusk_check_heap();
}

CONTRACT(failed_realloc_keeps_the_block) {
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        char *block = allocate_filled(sizes[i], 7);
        for (size_t j = 0; j < COUNT_OF(impossible_size_values); j++)
            REQUIRE_FAILS(realloc(OPAQUE(block), impossible_size_values[j]), ENOMEM);
        REQUIRE_FAILS(reallocarray(OPAQUE(block), OPAQUE((size_t)1 << 33), (size_t)1 << 31),
                      ENOMEM);
        REQUIRE(is_filled_with(block, sizes[i], 7));
        free(block);
    }
    dusk_check_heap();
}

static void require_aligned(char *block, size_t alignment, size_t size) {
    REQUIRE_THAT(block && (uintptr_t)block % alignment == 0 && malloc_usable_size(block) >= size,
                 "%zu bytes aligned to %zu", size, alignment);
    block[0] = block[size - 1] = 1;
}

CONTRACT(any_alignment) {
    for (size_t alignment = 8; alignment <= 256 * MIB; alignment *= 2) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            void *blocks[] = {aligned_alloc(alignment, sizes[i]), memalign(alignment, sizes[i]),
                              nullptr};
            REQUIRE(posix_memalign(&blocks[2], alignment, sizes[i]) == 0);
            for (size_t j = 0; j < COUNT_OF(blocks); j++)
                require_aligned(blocks[j], alignment, sizes[i]);
            free(blocks[0]);
            free_aligned_sized(blocks[1], alignment, sizes[i]);
            free(blocks[2]);
        }
    }
    for (size_t size = 1; size < 2000; size++)
        require_aligned(malloc(size), size > 8 ? 16 : 8, size);
    require_aligned(valloc(5), 4 * KIB, 5);
    require_aligned(pvalloc(4 * KIB + 1), 4 * KIB, 8 * KIB);
    dusk_check_heap();
}

CONTRACT(bad_alignment) {
    static const size_t invalid_alignments[] = {0, 3, 24, 4097, SIZE_MAX};
    void *block = nullptr;
    for (size_t i = 0; i < COUNT_OF(invalid_alignments); i++) {
        REQUIRE_FAILS(aligned_alloc(OPAQUE(invalid_alignments[i]), 48), EINVAL);
        REQUIRE(posix_memalign(&block, invalid_alignments[i], 48) == EINVAL && !block);
    }
    REQUIRE(posix_memalign(&block, 4, 48) == EINVAL);
    require_aligned(aligned_alloc(1, 48), 16, 48);
    require_aligned(memalign(OPAQUE((size_t)0), 48), 16, 48);
    require_aligned(memalign(OPAQUE((size_t)4097), 48), 8192, 48);
    REQUIRE_FAILS(memalign(OPAQUE(SIZE_MAX / 2 + 2), 48), EINVAL);
}

CONTRACT(every_usable_byte) {
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (size_t j = 0; j < COUNT_OF(sizes); j++) {
            char *block = malloc(sizes[i]);
            char *neighbour = allocate_filled(sizes[i] < MIB ? sizes[i] : 1, 2);
            size_t usable = malloc_usable_size(block);
            REQUIRE(usable >= sizes[i]);
            block = realloc(memset(block, 1, usable), sizes[j]);
            REQUIRE(block && is_filled_with(block, usable < sizes[j] ? usable : sizes[j], 1));
            memset(block, 3, malloc_usable_size(block));
            REQUIRE(is_filled_with(neighbour, sizes[i] < MIB ? sizes[i] : 1, 2));
            free_sized(block, sizes[j]);
            free(neighbour);
        }
    }
    dusk_check_heap();
}

CONTRACT(calloc_zeroes_recycled_memory) {
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        /* First written completely, and then sparsely. */
        for (size_t stride = 1; stride <= 100 * KIB; stride += 100 * KIB - 1) {
            char *block = malloc(sizes[i]);
            for (size_t offset = 0; offset < sizes[i]; offset += stride)
                block[offset] = block[sizes[i] - 1] = 9;
            free(block);
            block = calloc(1, sizes[i]);
            REQUIRE_THAT(is_filled_with(block, sizes[i], 0), "%zu bytes", sizes[i]);
            free(block);
            malloc_trim(0);
        }
    }
}

/* Counts bytes moved, not time. */
CONTRACT(growth_is_linear) {
    enum { STEP = 1000, FINAL = 48 * 1000 * 1000 };
    char *buffers[2] = {nullptr, nullptr};
    size_t moved_bytes = 0;
    for (size_t size = 0; size < FINAL; size += STEP) {
        for (int i = 0; i < 2; i++) {
            uintptr_t old = (uintptr_t)buffers[i];
            buffers[i] = realloc(buffers[i], size + STEP);
            REQUIRE(buffers[i]);
            moved_bytes += (uintptr_t)buffers[i] != old ? size : 0;
            memset(buffers[i] + size, i + 1, STEP);
        }
    }
    REQUIRE(is_filled_with(buffers[0], FINAL, 1) && is_filled_with(buffers[1], FINAL, 2));
    REQUIRE_THAT(moved_bytes < 12 * (size_t)FINAL, "%zu", moved_bytes);
    free(buffers[0]);
    free(buffers[1]);
}

#ifdef __GLIBC__
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void *__libc_valloc(size_t size);
void *__libc_pvalloc(size_t size);
void __libc_free(void *block);
void cfree(void *block) __attribute__((weak));

CONTRACT(legacy_aliases) {
    size_t before = read_heap_stats().allocated;
    void *blocks[] = {__libc_malloc(9),       __libc_calloc(3, 3), __libc_realloc(nullptr, 9),
                      __libc_memalign(64, 9), __libc_valloc(9),    __libc_pvalloc(9)};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        REQUIRE(dusk_usable_size(blocks[i]) >= 9);
        (i % 2 ? cfree : __libc_free)(blocks[i]);
    }
    REQUIRE(read_heap_stats().allocated == before);
    REQUIRE(mallopt(M_ARENA_MAX, 1) == 1);
}
#endif
