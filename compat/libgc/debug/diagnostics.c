#include "compat/libgc/debug/diagnostics.h"

#include <string.h>

#include "compat/libgc/descriptors.h"
#include "compat/libgc/library.h"
#include "gc/client/client.h"
#include "gc/client/heap.h"

static constexpr uintptr_t CANARY = 0xd5c3a7e9b1f48d96;
static constexpr size_t TYPE_DESCRIPTION_BYTES = 40; /* GC_TYPE_DESCR_LEN */

typedef void describe_function(void *object, char *description);

struct tracked_block {
    struct debug_header *block;
    bool has_header;
    bool is_smashed; /* and has been reported */
};

struct table diagnostics_blocks = TABLE_OF(struct tracked_block);
static describe_function *describe_functions[MAX_KIND_COUNT + 1];

int GC_find_leak;

GC_CALL(void, GC_set_find_leak, int is_enabled) {
    GC_find_leak = is_enabled;
    AO_store(&libgc_max_inline_size, 0);
}

GC_CALL(int, GC_get_find_leak, void) {
    return GC_find_leak;
}

GC_CALL(void, GC_register_describe_type_fn, int kind, describe_function *function) {
    if ((size_t)kind > MAX_KIND_COUNT)
        libgc_abort("GC_register_describe_type_fn: kind (%d) is out of range", kind);
    describe_functions[kind] = function;
}

void diagnostics_write_canaries(struct debug_header *header) {
    header->canary = CANARY ^ header->size;
    memcpy((char *)(header + 1) + header->size, &CANARY, sizeof CANARY);
}

static bool is_header_intact(const struct debug_header *header) {
    return header->canary == (CANARY ^ header->size);
}

/* It may run with the world stopped, so it uses neither malloc nor a stream. */
static void print_block(const char *problem, const struct tracked_block *entry) {
    struct debug_header *header = entry->block;
    struct slot slot = client_find_slot(header);
    if (!entry->has_header || !is_header_intact(header)) {
        print_line("%s at %p (%zu bytes)", problem, (void *)header, described_get_block_size(slot));
        return;
    }
    char description[TYPE_DESCRIPTION_BYTES + 1] = "";
    describe_function *describe = describe_functions[described_get_kind(slot)];
    if (describe)
        describe(header + 1, description);
    print_line("%s at %p (%s:%d, %zu bytes%s%s)", problem, (void *)(header + 1),
               header->file ?: "unknown", (int)header->line, header->size, describe ? ", " : "",
               description);
}

static void check_canaries(struct tracked_block *entry) {
    const struct debug_header *header = entry->block;
    if (!entry->has_header || entry->is_smashed)
        return;
    entry->is_smashed =
        !is_header_intact(header) ||
        memcmp((const char *)(header + 1) + header->size, &CANARY, sizeof CANARY) != 0;
    if (entry->is_smashed)
        print_block("Found a write outside the smashed object", entry);
}

void diagnostics_track(void *block, bool has_header) {
    libgc_lock();
    struct tracked_block *entry = table_add(&diagnostics_blocks, (uintptr_t)block);
    if (!entry)
        libgc_abort("out of memory for the debug record of block %p", block);
    entry->has_header = has_header;
    libgc_unlock();
}

bool diagnostics_has_header(const void *block) {
    libgc_lock();
    const struct tracked_block *entry = table_find(&diagnostics_blocks, (uintptr_t)block);
    bool has_header = entry && entry->has_header;
    libgc_unlock();
    return has_header;
}

void diagnostics_untrack(const void *block) {
    if (!AO_load(&diagnostics_blocks.count))
        return;
    libgc_lock();
    struct tracked_block *entry = table_find(&diagnostics_blocks, (uintptr_t)block);
    if (entry) {
        check_canaries(entry);
        table_remove(&diagnostics_blocks, entry);
    }
    libgc_unlock();
}

static bool check_block(void *argument, void *leak_count) {
    struct tracked_block *entry = argument;
    check_canaries(entry);
    if (!client_is_unmarked((uintptr_t)entry->block))
        return true;
    if (GC_find_leak) {
        print_block("Leaked object", entry);
        ++*(size_t *)leak_count;
    }
    return false;
}

void diagnostics_check_blocks(void) {
    size_t leak_count = 0;
    table_filter(&diagnostics_blocks, check_block, &leak_count);
    if (leak_count)
        print_line("Found %zu leaked objects", leak_count);
}
