/* The allocators that GC_DEBUG selects. diagnostics.h has the layout of their blocks. */
#include <stdckdint.h>
#include <string.h>

#include "compat/libgc/allocate.h"
#include "compat/libgc/debug/diagnostics.h"
#include "compat/libgc/descriptors.h"
#include "gc/client/heap.h"

GC_VARIABLE(const size_t, GC_debug_header_size) = sizeof(struct debug_header);

GC_CALL(size_t, GC_get_debug_header_size, void) {
    return sizeof(struct debug_header);
}

GC_CALL(void *, GC_debug_generic_or_special_malloc, size_t size, int kind, const char *file,
        int line) {
    size_t block_size = 0;
    if (ckd_add(&block_size, size, sizeof(struct debug_header) + WORD_SIZE))
        block_size = SIZE_MAX;
    struct debug_header *header = GC_generic_malloc(block_size, kind);
    if (!client_find_slot(header).span) /* the result of GC_oom_fn */
        return header;
    *header = (struct debug_header){file, line, size, 0};
    diagnostics_write_canaries(header);
    diagnostics_track(header, true);
    return header + 1;
}

#define DEFINE_ALLOCATOR(name, kind)                                       \
    GC_CALL(void *, name, size_t size, const char *file, int line) {       \
        return GC_debug_generic_or_special_malloc(size, kind, file, line); \
    }

DEFINE_ALLOCATOR(GC_debug_malloc, LIBGC_NORMAL)
DEFINE_ALLOCATOR(GC_debug_malloc_atomic, LIBGC_ATOMIC)
DEFINE_ALLOCATOR(GC_debug_malloc_uncollectable, LIBGC_UNCOLLECTABLE)
DEFINE_ALLOCATOR(GC_debug_malloc_atomic_uncollectable, LIBGC_ATOMIC_UNCOLLECTABLE)

GC_ALIAS(GC_debug_malloc_ignore_off_page, GC_debug_malloc);
GC_ALIAS(GC_debug_malloc_stubborn, GC_debug_malloc);
GC_ALIAS(GC_debug_malloc_atomic_ignore_off_page, GC_debug_malloc_atomic);

GC_CALL(void *, GC_debug_gcj_malloc, size_t size, void *table, const char *file, int line) {
    if (!GC_gcj_kind)
        libgc_abort("GC_debug_gcj_malloc: call GC_init_gcj_malloc first");
    void **object = GC_debug_generic_or_special_malloc(max_size(size, WORD_SIZE), GC_gcj_debug_kind,
                                                       file, line);
    if (object)
        *object = table;
    return object;
}

GC_CALL(char *, GC_debug_strndup, const char *text, size_t max_length, const char *file, int line) {
    size_t length = strnlen(text, max_length);
    return allocate_copy_text(GC_debug_malloc_atomic(length + 1, file, line), text, length);
}

GC_CALL(char *, GC_debug_strdup, const char *text, const char *file, int line) {
    return text ? GC_debug_strndup(text, PTRDIFF_MAX, file, line) : nullptr;
}

/* NULL for a block of another allocator of this library. */
static struct debug_header *find_header(void *object) {
    struct debug_header *header = client_find_base(object);
    return header && header + 1 == object && diagnostics_has_header(header) ? header : nullptr;
}

GC_CALL(void, GC_debug_free, void *object) {
    GC_free(find_header(object) ?: object);
}

GC_CALL(void *, GC_debug_realloc, void *object, size_t size, const char *file, int line) {
    if (!object)
        return GC_debug_malloc(size, file, line);
    struct debug_header *header = find_header(object);
    if (!header || !size)
        return GC_realloc(header ?: object, size);
    struct slot slot = client_find_slot(header);
    void *copy = GC_debug_generic_or_special_malloc(size, described_get_kind(slot), file, line);
    if (copy) {
        size_t old_size = min_size(header->size, described_get_block_size(slot) - sizeof *header);
        memcpy(copy, object, min_size(size, old_size));
        GC_free(header);
    }
    return copy;
}

GC_CALL(void *, GC_debug_malloc_replacement, size_t size) {
    return GC_debug_malloc(size, nullptr, 0);
}

GC_CALL(void *, GC_debug_realloc_replacement, void *object, size_t size) {
    return GC_debug_realloc(object, size, nullptr, 0);
}
