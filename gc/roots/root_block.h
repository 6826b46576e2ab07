/* Root blocks: manually managed memory that every cycle scans. */
#pragma once

#include "base/lock.h"
#include "gc/roots/root_provider.h"

/* Also guards the handles, the registered roots and the libc roots. */
extern struct lock root_blocks_lock;

static constexpr size_t NOT_A_ROOT_BLOCK = SIZE_MAX;

/* Accepts any pointer, and returns NOT_A_ROOT_BLOCK unless it is a live root block. */
size_t root_block_get_size(const void *root);

/* The world is stopped for both. */
void root_blocks_visit(struct root_visitor *visitor);
void root_blocks_check(void);
