/* The dusk_malloc family and its slow paths: the choice of small or large, and failure handling. */
#include <dusk/malloc.h>

#include "alloc/malloc/decay.h"
#include "alloc/malloc/fast_path.h"
#include "alloc/malloc/mcentral.h"
#include "alloc/malloc/misuse.h"
#include "alloc/malloc/sample_record.h"
#include "alloc/malloc/span_alloc.h"
#include "alloc/malloc/thread_cache.h"
#include "alloc/pages/mheap.h"
#include "base/os.h"
#include "base/sanitizers.h"

/* Reading the clock costs as much as allocating a cached large block. */
constexpr unsigned SLOW_CALLS_PER_POLL = 16;

/* The fast paths reach the slow paths by a tail call, so this is in the caller of malloc. */
#define CALLER_ADDRESS ((uintptr_t)__builtin_return_address(0))

/* Under a sanitizer all these functions forward to its allocator, which checks the blocks like any
 * others. No bin ever opens, so every call reaches a slow path. */
void *sanitizer_malloc(size_t size) SANITIZER_FUNCTION(__interceptor_malloc);
void *sanitizer_calloc(size_t count, size_t size) SANITIZER_FUNCTION(__interceptor_calloc);
void *sanitizer_memalign(size_t alignment, size_t size) SANITIZER_FUNCTION(__interceptor_memalign);
void *sanitizer_realloc(void *block, size_t size) SANITIZER_FUNCTION(__interceptor_realloc);
void sanitizer_free(void *block) SANITIZER_FUNCTION(__interceptor_free);
size_t sanitizer_usable_size(const void *block)
    SANITIZER_FUNCTION(__interceptor_malloc_usable_size);

/* For a pointer into dusk's heap, dusk's own error message is more specific. */
static inline bool is_sanitizer_block(const void *block) {
    return UNLIKELY(sanitizer_free) && !arena_find((uintptr_t)block);
}

static void *try_alloc(struct mcache *cache, unsigned size_class, size_t size, size_t alignment,
                       bool zeroed) {
    if (size_class) {
        void *block = mcache_alloc(cache, size_class);
        return block && zeroed ? memset(block, 0, size) : block;
    }
    mcache_flush_if_stale(cache);
    struct mspan *span = zeroed || alignment > PAGE_BYTES ? nullptr : mcache_pop_large(cache, size);
    if (!span)
        span = mspan_new_large(size, alignment, zeroed, false);
    return span ? (void *)span->start : nullptr;
}

static void *alloc_unsampled(unsigned size_class, size_t size, size_t alignment, bool zeroed,
                             uintptr_t caller) {
    struct mcache *cache = thread_cache_get();
    void *block = cache ? try_alloc(cache, size_class, size, alignment, zeroed) : nullptr;
    if (UNLIKELY(!block) && cache) {
        thread_cache_flush();
        block = try_alloc(cache, size_class, size, alignment, zeroed);
    }
    if (UNLIKELY(!block))
        errno = ENOMEM;
    else if (cache->slow_call_count++ % SLOW_CALLS_PER_POLL == 0 || size >= MIB)
        decay_poll(caller);
    return block;
}

/* The first allocation loads the settings, so they are read after it. */
DUSK_INLINE void *alloc_slow(unsigned size_class, size_t size, size_t alignment, bool zeroed) {
    void *block = alloc_unsampled(size_class, size, alignment, zeroed, CALLER_ADDRESS);
    return sample_records_are_enabled()
               ? sample_records_add(block, size, (uintptr_t)__builtin_frame_address(0))
               : block;
}

static unsigned find_size_class(size_t size) {
    return size <= MAX_SMALL_BYTES ? size_class_find_for_malloc(size) : 0;
}

void *malloc_slow(size_t size) {
    if (UNLIKELY(sanitizer_malloc))
        return sanitizer_malloc(size);
    return alloc_slow(find_size_class(size), size, PAGE_BYTES, false);
}

void *calloc_slow(size_t size) {
    if (UNLIKELY(sanitizer_calloc))
        return sanitizer_calloc(1, size);
    return alloc_slow(find_size_class(size), size, PAGE_BYTES, true);
}

void *aligned_alloc_slow(size_t alignment, size_t size) {
    if (!is_power_of_two(alignment)) {
        errno = EINVAL;
        return nullptr;
    }
    size = max_size(size, 1);
    if (UNLIKELY(sanitizer_memalign))
        return sanitizer_memalign(alignment, size);
    bool is_small = alignment <= PAGE_BYTES && size <= MAX_SMALL_BYTES;
    return alloc_slow(is_small ? find_size_class(align_up(size, alignment)) : 0, size, alignment,
                      false);
}

static inline struct mspan *get_large_span(const char *function_name, const void *block) {
    struct mspan *span = mspan_find((uintptr_t)block);
    if (!span || span->start != (uintptr_t)block || span->internal)
        misuse_report_bad_pointer(function_name, block);
    if (mspan_is_free(span, 0))
        misuse_check_in_use(function_name, block);
    return span;
}

void free_slow(void *block) {
    if (sanitizer_free && is_sanitizer_block(block)) {
        sanitizer_free(block);
        return;
    }
    if (sample_records_are_enabled())
        sample_records_remove(block);
    unsigned size_class = arena_find_size_class(block);
    if (!size_class) {
        mcache_free_large(mcache_current, get_large_span("free", block));
        return;
    }
    struct mcache *cache = thread_cache_get_for_free();
    if (LIKELY(cache))
        mcache_free(cache, size_class, block);
    else
        mcentral_free(&block, 1);
}

static inline size_t get_usable_size(const char *function_name, const void *block) {
    unsigned size_class = arena_find_size_class(block);
    if (!size_class)
        return get_large_span(function_name, block)->size;
    if (UNLIKELY(mcache_current->is_checked))
        misuse_check_in_use(function_name, block);
    return class_maps.sizes[size_class];
}

/* A block grows by at least a quarter, so that small steps cost linear time. */
static size_t add_growth_headroom(size_t old_size, size_t size) {
    return size > old_size ? max_size(size, old_size + old_size / 4) : size;
}

static void *malloc_unsampled(size_t size, uintptr_t caller) {
    return malloc_cached(size)
               ?: alloc_unsampled(find_size_class(size), size, PAGE_BYTES, false, caller);
}

static void *move_block(void *block, size_t old_size, size_t size, uintptr_t caller) {
    size_t padded_size = add_growth_headroom(old_size, size);
    void *moved = malloc_cached(padded_size);
    if (!moved)
        moved = PRESERVE_ERRNO(malloc_unsampled(padded_size, caller));
    if (UNLIKELY(!moved)) {
        if (size <= old_size)
            return block;
        moved = malloc_unsampled(size, caller);
        if (!moved)
            return nullptr;
    }
    memcpy(moved, block, min_size(size, old_size));
    free_fast(block);
    return moved;
}

static NOINLINE void *resize_or_move(void *block, size_t old_size, size_t size, uintptr_t caller) {
    if (old_size > MAX_SMALL_BYTES && size > MAX_SMALL_BYTES && size <= PTRDIFF_MAX) {
        struct mspan *span = mspan_find((uintptr_t)block);
        size_t padded_size = add_growth_headroom(old_size, size);
        if (mspan_resize(span, padded_size) || (padded_size != size && mspan_resize(span, size)))
            return (void *)span->start;
    }
    return move_block(block, old_size, size, caller);
}

/* A large block that grows in small steps reaches this at each step, and nearly always fits. */
DUSK_INLINE void *resize_block(void *block, size_t size) {
    if (UNLIKELY(!size)) {
        free_fast(block);
        return nullptr;
    }
    size_t old_size = get_usable_size("realloc", block);
    if (realloc_fits(old_size, size) || (size <= old_size && old_size <= 16))
        return block;
    return resize_or_move(block, old_size, size, CALLER_ADDRESS);
}

static NOINLINE void *resize_sampled(void *block, size_t size) {
    sample_records_remove(block);
    return sample_records_add(resize_block(block, size), size,
                              (uintptr_t)__builtin_frame_address(0));
}

void *realloc_slow(void *block, size_t size) {
    if (is_sanitizer_block(block))
        return sanitizer_realloc(block, size);
    return sample_records_are_enabled() ? resize_sampled(block, size) : resize_block(block, size);
}

void *dusk_malloc(size_t size) {
    return malloc_fast(size);
}

void dusk_free(void *block) {
    free_fast(block);
}

void *dusk_calloc(size_t count, size_t size) {
    return calloc_fast(count, size);
}

void *dusk_realloc(void *block, size_t size) {
    return realloc_fast(block, size);
}

void *dusk_aligned_alloc(size_t alignment, size_t size) {
    return aligned_alloc_fast(alignment, size);
}

size_t dusk_usable_size(const void *block) {
    if (is_sanitizer_block(block))
        return sanitizer_usable_size(block);
    return block ? get_usable_size("malloc_usable_size", block) : 0;
}

size_t dusk_trim(void) {
    return trim_with_pad(0);
}

size_t trim_with_pad(size_t pad_bytes) {
    size_t resident = mheap_get_resident_bytes();
    decay_trim(pad_bytes);
    return saturating_sub(resident, mheap_get_resident_bytes());
}
