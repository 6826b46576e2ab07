/* The calls that free, resize and query existing blocks. */
#include <string.h>

#include "compat/libgc/abi.h"
#include "compat/libgc/allocate.h"
#include "compat/libgc/debug/diagnostics.h"
#include "compat/libgc/descriptors.h"
#include "compat/libgc/uncollectable.h"
#include "gc/client/heap.h"
#include "gc/heap/explicit_free.h"

static struct slot get_block_slot(const char *function_name, const void *block) {
    struct slot slot = client_find_slot(block);
    /* GC_memalign returns such an address for an alignment above PAGE_BYTES. */
    bool is_overaligned =
        slot.span && !slot.span->reciprocal && (uintptr_t)block % (2 * PAGE_BYTES) == 0;
    if (!slot.span || (slot_get_address(slot) != (uintptr_t)block && !is_overaligned))
        libgc_abort("%s: block (%p) is not the start of an object that libgc allocated",
                    function_name, block);
    return slot;
}

static NOINLINE void free_slow(void *pointer) {
    struct slot slot = get_block_slot("GC_free", pointer);
    void *block = (void *)slot_get_address(slot);
    diagnostics_untrack(block);
    uncollectable_remove(block);
    /* A stale pointer may retain a freed object, but its mark procedure must not be called. */
    if (described_is_slot(slot))
        *described_get_description(slot) = 0;
    else
        explicit_free_release(block);
}

void GC_free(void *block) {
    if (block && UNLIKELY(AO_load(&diagnostics_blocks.count) || uncollectable_may_contain(block) ||
                          !explicit_free_release(block)))
        free_slow(block);
}

/* The bytes past the requested size are zero, unless the block is atomic. */
void *GC_realloc(void *block, size_t size) {
    if (!block)
        return allocate_block(KIND_CONSERVATIVE, size);
    if (!size) {
        GC_free(block);
        return nullptr;
    }
    struct slot slot = get_block_slot("GC_realloc", block);
    enum span_kind kind = slot.span->kind;
    size_t old_size = described_get_block_size(slot) - ((uintptr_t)block - slot_get_address(slot));
    if (allocate_pad_size(size) <= old_size && size >= old_size / 2) {
        if (kind != KIND_ATOMIC)
            memset((char *)block + size, 0, old_size - size);
        return block;
    }
    /* A large block that grows by small steps gets the rest of its last page. */
    size_t rounded_size = size > MAX_SMALL_BYTES && size < PTRDIFF_MAX
                              ? align_up(size + 2 * WORD_SIZE, PAGE_BYTES) - 2 * WORD_SIZE
                              : size;
    void *new_block = described_is_slot(slot)
                          ? allocate_described(described_get_type(slot), rounded_size,
                                               *described_get_description(slot))
                          : allocate_block(kind, rounded_size);
    if (uncollectable_contains(block))
        new_block = allocate_pin(new_block, size);
    if (new_block) {
        memcpy(new_block, block, min_size(size, old_size));
        GC_free(block);
    }
    return new_block;
}

GC_CALL(void *, GC_base, void *pointer) {
    return client_find_base(pointer);
}

GC_CALL(size_t, GC_size, const void *block) {
    struct slot slot = client_find_slot(block);
    return slot.span ? described_get_block_size(slot) : 0;
}

GC_CALL(int, GC_is_heap_ptr, const void *pointer) {
    return client_find_base(pointer) != nullptr;
}

GC_CALL(int, GC_get_kind_and_size, const void *block, size_t *size) {
    struct slot slot = client_find_slot(block);
    if (!slot.span)
        libgc_abort("GC_get_kind_and_size: p (%p) is not in an object that libgc allocated", block);
    if (size)
        *size = described_get_block_size(slot);
    return described_get_kind(slot);
}

/* libgc's map ends at its largest small object. */
GC_CALL(size_t, GC_get_size_map_at, int size) {
    constexpr int max_mapped_size = 2048;
    return size < 0 || size > max_mapped_size
               ? SIZE_MAX
               : client_get_slot_size(allocate_pad_size((size_t)size));
}
