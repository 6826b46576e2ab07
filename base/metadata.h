/* Memory for internal records, mapped directly from the OS. It is never scanned and never unmapped,
 * so a stale pointer to a record still points at a record of the same type. */
#pragma once

#include "base/common.h"

/* Zeroed, aligned to a cache line, and never freed. nullptr if mmap fails. */
[[nodiscard]] void *metadata_alloc(size_t size);

/* The same, but if mmap fails it uses a fixed reserve. For the records of a thread, which may need
 * them in a call that cannot report failure, such as a barrier store. */
[[nodiscard]] void *metadata_alloc_with_reserve(size_t size);

/* A free list of equally sized records. Freeing a record overwrites only its first word. */
struct metadata_pool {
    size_t size;
    void *free; /* under the metadata lock */
};

/* A new record is zeroed, and a reused one keeps its contents. nullptr if mmap fails. */
[[nodiscard]] void *metadata_pool_alloc(struct metadata_pool *pool);
void metadata_pool_free(struct metadata_pool *pool, void *record);

size_t metadata_get_mapped_bytes(void);
void metadata_for_each_mapping(void (*visit)(uintptr_t start, size_t size, void *argument),
                               void *argument);
