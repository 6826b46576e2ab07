/* libdusk-malloc: libc's names for the allocator. They are all in this one object file, since a
 * static link that missed one would pull in glibc's malloc too. */
#include <dusk/malloc.h>
#include <dusk/stats.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "alloc/malloc/fast_path.h"
#include "base/libc.h"
#include "compat/malloc/gnu_malloc.h"
#include "compat/malloc/preload_check.h"

#ifdef LINKED_STATICALLY
DEFINE_STATIC_MALLOC_NOTE();
#endif

#define EXPORT __attribute__((visibility("default")))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */

EXPORT void *malloc(size_t size) {
    return malloc_fast(size);
}

EXPORT void free(void *block) {
    free_fast(block);
}

EXPORT void *calloc(size_t count, size_t size) {
    return calloc_fast(count, size);
}

EXPORT void *realloc(void *block, size_t size) {
    return realloc_fast(block, size || LIBC_REALLOC_FREES ? size : 1);
}

EXPORT void *reallocarray(void *block, size_t count, size_t size) {
    size = compute_array_size(count, size);
    return realloc_fast(block, size || LIBC_REALLOC_FREES ? size : 1);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size) {
    return aligned_alloc_fast(alignment, size);
}

EXPORT int posix_memalign(void **result, size_t alignment, size_t size) {
    if (!is_power_of_two(alignment) || alignment < sizeof(void *))
        return EINVAL;
    void *block = PRESERVE_ERRNO(aligned_alloc_fast(alignment, size));
    if (!block)
        return ENOMEM;
    *result = block;
    return 0;
}

/* Rounds the alignment up to a power of two. One too large for that becomes 0, and EINVAL. */
EXPORT void *memalign(size_t alignment, size_t size) {
    size_t rounded = alignment <= 1 ? 1 : (size_t)2 << (63 - __builtin_clzl(alignment - 1));
    return dusk_aligned_alloc(rounded, size);
}

EXPORT void *valloc(size_t size) {
    return dusk_aligned_alloc(os_get_page_size(), size);
}

EXPORT void *pvalloc(size_t size) {
    size_t page = os_get_page_size();
    return dusk_aligned_alloc(page, size > PTRDIFF_MAX ? size : align_up(size, page));
}

EXPORT size_t malloc_usable_size(void *block) {
    return dusk_usable_size(block);
}

EXPORT void free_sized(void *block, size_t size);
EXPORT void free_sized(void *block, size_t) {
    free_fast(block);
}

EXPORT void free_aligned_sized(void *block, size_t alignment, size_t size);
EXPORT void free_aligned_sized(void *block, size_t, size_t) {
    free_fast(block);
}

EXPORT int malloc_trim(size_t pad) {
    return trim_with_pad(pad) > 0;
}

/* glibc's parameters tune mechanisms that dusk does not have. glibc also accepts unknown ones. */
EXPORT int mallopt(int, int) {
    return 1;
}

/* arena = uordblks + fordblks, as in glibc. Every block counts in uordblks, however large. */
static struct mallinfo2 read_mallinfo(void) {
    struct dusk_heap_stats stats;
    dusk_read_heap_stats(&stats);
    size_t free_bytes = stats.cached + stats.unused + stats.retained;
    return (struct mallinfo2){.arena = stats.allocated + free_bytes,
                              .uordblks = stats.allocated,
                              .fordblks = free_bytes,
                              .fsmblks = stats.cached,
                              .keepcost = stats.retained};
}

EXPORT struct mallinfo2 mallinfo2(void) {
    return read_mallinfo();
}

static int saturate_to_int(size_t value) {
    return (int)min_size(value, INT_MAX);
}

EXPORT struct mallinfo mallinfo(void) {
    struct mallinfo2 info = read_mallinfo();
    return (struct mallinfo){.arena = saturate_to_int(info.arena),
                             .uordblks = saturate_to_int(info.uordblks),
                             .fordblks = saturate_to_int(info.fordblks),
                             .fsmblks = saturate_to_int(info.fsmblks),
                             .keepcost = saturate_to_int(info.keepcost)};
}

EXPORT void malloc_stats(void) {
    char text[DUSK_STATS_TEXT_MAX];
    dusk_format_heap_stats(text, sizeof text, DUSK_STATS_TEXT);
    fputs(text, stderr);
}

/* In glibc's schema, where sizes and total describe free memory. */
EXPORT int malloc_info(int options, FILE *stream) {
    if (options) {
        errno = EINVAL;
        return -1;
    }
    struct dusk_heap_stats heap;
    struct dusk_size_class_stats classes[DUSK_SIZE_CLASSES];
    dusk_read_heap_stats(&heap);
    dusk_read_size_class_stats(classes, DUSK_SIZE_CLASSES);
    size_t cached = 0;
    size_t unused = 0;
    fputs("<malloc version=\"1\">\n<heap nr=\"0\">\n<sizes>\n", stream);
    for (size_t i = 1; i < DUSK_SIZE_CLASSES; i++) {
        size_t size = classes[i].size;
        size_t count = classes[i].cached + classes[i].free;
        if (count)
            fprintf(stream, "  <size from=\"%zu\" to=\"%zu\" total=\"%zu\" count=\"%zu\"/>\n", size,
                    size, count * size, count);
        cached += classes[i].cached;
        unused += classes[i].free;
    }
    int written = fprintf(stream,
                          "</sizes>\n</heap>\n"
                          "<total type=\"fast\" count=\"%zu\" size=\"%zu\"/>\n"
                          "<total type=\"rest\" count=\"%zu\" size=\"%zu\"/>\n"
                          "<system type=\"current\" size=\"%zu\"/>\n"
                          "<aspace type=\"total\" size=\"%zu\"/>\n</malloc>\n",
                          cached, heap.cached, unused, heap.unused + heap.retained,
                          heap.in_use - heap.collected + heap.retained, heap.mapped);
    return written < 0 ? -1 : 0;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

#define ALIAS(name, target) __asm__(".globl " #name "\n.set " #name ", " #target)

ALIAS(cfree, free);

#ifdef __GLIBC__

ALIAS(__libc_malloc, malloc);
ALIAS(__libc_free, free);
ALIAS(__libc_calloc, calloc);
ALIAS(__libc_realloc, realloc);
ALIAS(__libc_reallocarray, reallocarray);
ALIAS(__libc_memalign, memalign);
ALIAS(__libc_valloc, valloc);
ALIAS(__libc_pvalloc, pvalloc);
ALIAS(__libc_mallopt, mallopt);
ALIAS(__libc_mallinfo, mallinfo);

#else

/* See base/fork.c. In musl, fflush_unlocked is an alias of fflush, and also locks. */
#ifdef LINKED_STATICALLY
EXPORT int interposed_fflush(FILE *stream) __asm__("__wrap_fflush");
#else
EXPORT int interposed_fflush(FILE *stream) __asm__("fflush");
#endif

int interposed_fflush(FILE *stream) {
    if (stream)
        return fflush_unlocked(stream);
    libc_lock_stream_list();
    int result = fflush_unlocked(nullptr);
    libc_unlock_stream_list();
    return result;
}

#endif
