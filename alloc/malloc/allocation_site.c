#include "alloc/malloc/allocation_site.h"

#include <string.h>

#include "alloc/malloc/malloc_options.h"
#include "base/metadata.h"
#include "base/os.h"
#include "base/trace/unwind.h"

/* Each collected sample wastes the rest of an allocation buffer. See gc/heap/samples.c. */
constexpr size_t MIN_COLLECTED_INTERVAL_BYTES = 32 * KIB;

/* An interpreter has unboundedly many stacks. Beyond MAX_DEEP_SITES, new ones are truncated. */
enum { BUCKET_COUNT = 1 << 16, MAX_DEEP_SITES = 1 << 18, TRUNCATED_DEPTH = 4 };

/* Not in global data, which every pause scans. */
static struct tables {
    struct allocation_site *buckets[BUCKET_COUNT]; /* lists that only grow, at their heads */
    struct unwind_cache rules;
} *tables;
static AO_t site_count;

static THREAD_LOCAL struct countdown {
    uint64_t random;
    size_t remaining_bytes;
} countdowns[2];

THREAD_LOCAL bool sites_are_suppressed;

size_t sites_get_interval_bytes(enum site_kind kind) {
    size_t interval_bytes = option_get(&option_heap_sample);
    if (kind == SITE_COLLECTED)
        return max_size(interval_bytes, MIN_COLLECTED_INTERVAL_BYTES);
    return option_get(&option_leaks) ? 1 : interval_bytes;
}

static uint64_t mix_bits(uint64_t value) {
    value *= 0x9e3779b97f4a7c15;
    return value ^ value >> 32;
}

static size_t get_random_below(struct countdown *countdown, size_t limit) {
    return (mix_bits(mix_bits(++countdown->random)) >> 32) * limit >> 32;
}

size_t sites_find_next_sample(enum site_kind kind, size_t size, size_t bytes) {
    size_t interval_bytes = sites_get_interval_bytes(kind);
    struct countdown *countdown = &countdowns[kind];
    if (size >= interval_bytes / 2)
        return 0;
    if (UNLIKELY(!countdown->random)) {
        countdown->random = mix_bits(os_now_ns());
        countdown->remaining_bytes = get_random_below(countdown, interval_bytes);
    }
    if (LIKELY(countdown->remaining_bytes >= bytes)) {
        countdown->remaining_bytes -= bytes;
        return SIZE_MAX;
    }
    size_t index = countdown->remaining_bytes / size;
    countdown->remaining_bytes +=
        interval_bytes / 2 + get_random_below(countdown, interval_bytes + 1) - (index + 1) * size;
    return index;
}

static struct allocation_site *find_in_bucket(struct allocation_site *site, enum site_kind kind,
                                              const uintptr_t *frames, size_t depth) {
    while (site && (site->kind != kind || site->depth != depth ||
                    memcmp(site->frames, frames, depth * WORD_SIZE) != 0))
        site = site->next_in_bucket;
    return site;
}

/* Racing threads may each add the same stack, which readers then see twice. */
static struct allocation_site *find_or_add_site(enum site_kind kind, const uintptr_t *frames,
                                                size_t depth) {
    uint64_t hash = kind;
    for (size_t i = 0; i < depth; i++)
        hash = mix_bits(hash ^ frames[i]);
    struct allocation_site **bucket = &tables->buckets[hash % BUCKET_COUNT];
    struct allocation_site *site = find_in_bucket(AO_ptr_load_acquire(bucket), kind, frames, depth);
    if (site || (depth > TRUNCATED_DEPTH && AO_load(&site_count) >= MAX_DEEP_SITES) ||
        !(site = metadata_alloc(sizeof *site + depth * WORD_SIZE)))
        return site;
    *site = (struct allocation_site){.kind = kind, .depth = (unsigned)depth};
    memcpy(site->frames, frames, depth * WORD_SIZE);
    do
        site->next_in_bucket = AO_ptr_load(bucket);
    while (!AO_compare_and_swap_full((AO_t *)bucket, (AO_t)site->next_in_bucket, (AO_t)site));
    AO_fetch_and_add1(&site_count);
    return site;
}

static void update_counters(struct allocation_site *site, size_t first, size_t size, size_t sign) {
    size_t interval_bytes = sites_get_interval_bytes(site->kind);
    bool is_exact = size >= interval_bytes / 2;
    AO_fetch_and_add(
        &site->counters[first],
        sign * (is_exact ? SITE_OBJECT_SCALE : SITE_OBJECT_SCALE * interval_bytes / size));
    AO_fetch_and_add(&site->counters[first + 1], sign * (is_exact ? size : interval_bytes));
}

struct allocation_site *sites_add_sample(enum site_kind kind, size_t size,
                                         uintptr_t min_stack_address) {
    if (sites_are_suppressed)
        return nullptr;
    if (UNLIKELY(!AO_ptr_load_acquire(&tables))) {
        option_freeze(&option_heap_sample, "it can be set only before the first sample");
        AO_compare_and_swap_full((AO_t *)&tables, 0, (AO_t)metadata_alloc(sizeof *tables));
        if (!AO_ptr_load_acquire(&tables))
            return nullptr;
    }
    uintptr_t frames[MAX_SITE_DEPTH];
    size_t depth = unwind_stack(&tables->rules, min_stack_address, frames, MAX_SITE_DEPTH);
    for (size_t i = 0; i < depth; i++)
        frames[i]--;
    struct allocation_site *site =
        find_or_add_site(kind, frames, depth)
            ?: find_or_add_site(kind, frames, min_size(depth, TRUNCATED_DEPTH));
    if (site) {
        update_counters(site, SITE_TOTAL_OBJECTS, size, 1);
        update_counters(site, SITE_LIVE_OBJECTS, size, 1);
    }
    return site;
}

void sites_remove_sample(struct allocation_site *site, size_t size) {
    update_counters(site, SITE_LIVE_OBJECTS, size, SIZE_MAX);
}

void sites_for_each(void (*visit)(const struct allocation_site *site, void *argument),
                    void *argument) {
    struct tables *loaded_tables = AO_ptr_load_acquire(&tables);
    for (size_t i = 0; loaded_tables && i < BUCKET_COUNT; i++)
        for (const struct allocation_site *site = AO_ptr_load_acquire(&loaded_tables->buckets[i]);
             site; site = site->next_in_bucket)
            visit(site, argument);
}

static bool starts_with(const char *text, const char *prefix) {
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

/* In a static link only the symbol names identify them. The last three are operator new's. */
static bool is_allocator_symbol(struct symbol symbol) {
    static const char *const prefixes[] = {"dusk_", "GC_", "new_slow", "_Znw", "_Zna"};
    const char *file = symbol.segment.path ? strrchr(symbol.segment.path, '/') : nullptr;
    bool matches = starts_with(file, "/libdusk") || starts_with(file, "/libgc.so");
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        matches |= starts_with(symbol.name, prefixes[i]);
    return matches;
}

size_t site_count_allocator_frames(const struct allocation_site *site,
                                   struct symbol_cache **symbolizer) {
    size_t count = 0;
    while (count + 1 < site->depth &&
           is_allocator_symbol(symbolizer_look_up(symbolizer, site->frames[count])))
        count++;
    return count;
}
