#include "gc/roots/root_block.h"

#include <dusk/new.h>
#include <errno.h>

#include "alloc/malloc/internal_heap.h"
#include "alloc/malloc/mspan.h"

struct header {
    struct header *next, *previous;
    size_t size;
    uintptr_t magic; /* distinguishes a live root block from any other memory */
};

struct lock root_blocks_lock;
static struct header block_list = {&block_list, &block_list, 0,
                                   0}; /* circular; under root_blocks_lock */

static uintptr_t compute_magic(const struct header *header) {
    return (uintptr_t)header ^ 0xd05cd05cd05cd05c;
}

void *dusk_root_malloc(size_t size) {
    struct header *header =
        size <= PTRDIFF_MAX ? internal_alloc(sizeof *header + size + !size) : nullptr;
    if (!header) {
        errno = ENOMEM;
        return nullptr;
    }
    lock_acquire(&root_blocks_lock, RANK_ROOT_BLOCKS);
    *header = (struct header){block_list.next, &block_list, size, compute_magic(header)};
    block_list.next->previous = header;
    block_list.next = header;
    lock_release(&root_blocks_lock, RANK_ROOT_BLOCKS);
    return header + 1;
}

size_t root_block_get_size(const void *root) {
    const struct header *header = (const struct header *)root - 1;
    const struct mspan *span = mspan_find((uintptr_t)header);
    bool is_live = span && span->internal && (uintptr_t)root % 16 == 0 &&
                   (uintptr_t)root <= span->start + span->size &&
                   header->magic == compute_magic(header);
    return is_live ? header->size : NOT_A_ROOT_BLOCK;
}

void dusk_root_free(void *root) {
    if (!root)
        return;
    struct header *header = (struct header *)root - 1;
    lock_acquire(&root_blocks_lock, RANK_ROOT_BLOCKS);
    if (root_block_get_size(root) == NOT_A_ROOT_BLOCK)
        fatal("dusk_root_free(%p): dusk_root_malloc did not return that pointer, or it is already "
              "freed",
              root);
    header->magic = 0;
    header->previous->next = header->next;
    header->next->previous = header->previous;
    lock_release(&root_blocks_lock, RANK_ROOT_BLOCKS);
    internal_free(header);
}

void root_blocks_visit(struct root_visitor *visitor) {
    lock_acquire(&root_blocks_lock, RANK_ROOT_BLOCKS);
    for (const struct header *header = block_list.next; header != &block_list;
         header = header->next) {
        struct range block = {(uintptr_t)(header + 1), (uintptr_t)(header + 1) + header->size};
        visitor->owner_id = block.low;
        memory_visit_block(block, visitor->visit_range);
    }
    lock_release(&root_blocks_lock, RANK_ROOT_BLOCKS);
}

void root_blocks_check(void) {
    for (const struct header *header = block_list.next; header != &block_list;
         header = header->next)
        CHECK(header->magic == compute_magic(header) && header->next->previous == header,
              "the header of a root block is overwritten");
}
