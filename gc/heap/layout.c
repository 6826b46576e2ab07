#include "gc/heap/layout.h"

#include <errno.h>
#include <string.h>

#include "alloc/pages/heap_arena.h"
#include "alloc/pages/size_class.h"
#include "base/metadata.h"
#include "gc/heap/span_class.h"
#include "gc/heap/store_sites.h"

/* A dedicated span class costs one span in each thread that uses it. So the threshold grows with
 * their number: it doubles for the ninth class, and triples for the seventeenth. */
constexpr size_t DEDICATION_THRESHOLD_BYTES = 8 * KIB;
constexpr unsigned CLASSES_PER_THRESHOLD_STEP = 8;

constexpr size_t BUCKET_COUNT = 1024;
constexpr size_t MAX_TYPE_SIZE = (size_t)1 << ADDRESS_BITS;

static const struct dusk_field no_fields[] = {{0, 0}};

/* A widened layout, with the storage of its two lists of fields. */
struct widened_layout {
    struct layout layout;
    struct dusk_field fields[2], element_fields[2];
};

/* Guards all writes to these variables, except to has_traced_type. */
static struct lock lock;
static AO_t has_traced_type;
static struct layout **buckets;
static volatile unsigned next_span_class = SPAN_CLASS_FIRST_DEDICATED;
static unsigned last_epoch;

/* For each struct size in words, one bit for each word that some type of that size does not list.
 */
static AO_t unlisted_masks[MASK_WORDS + 1];

void layout_lock(void) {
    lock_acquire(&lock, RANK_LAYOUTS);
}

void layout_unlock(void) {
    lock_release(&lock, RANK_LAYOUTS);
}

/* Includes the terminator. */
static size_t get_field_list_bytes(const struct dusk_field *fields) {
    size_t count = 0;
    while (fields[count].count)
        count++;
    return (count + 1) * sizeof *fields;
}

static const struct dusk_field *find_field(const struct dusk_field *fields, size_t offset) {
    for (; fields->count; fields++)
        if (offset - fields->offset < fields->count * WORD_SIZE)
            return fields;
    return nullptr;
}

/* The bytes that precede the tail, if there is one. */
static size_t get_header_size(const struct dusk_type *type) {
    return type->element_size ? type->tail_offset : type->size;
}

static void validate_fields(const char *type_name, const struct dusk_field *fields, size_t size,
                            const char *container) {
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): a count of 0 terminates every list. */
    for (; fields->count; fields++)
        if (fields->offset % WORD_SIZE ||
            fields->count > saturating_sub(size, fields->offset) / WORD_SIZE)
            fatal("type %s: the pointer at offset %zu is misaligned or outside the %s (count %zu, "
                  "size %zu)",
                  type_name, fields->offset, container, fields->count, size);
}

static void validate_type(const struct dusk_type *type) {
    const char *name = type->name;
    if (!is_power_of_two(type->alignment) || type->size % type->alignment)
        fatal("type %s: alignment (%zu) must be a power of two that divides size (%zu)", name,
              type->alignment, type->size);
    if (type->element_size >= MAX_TYPE_SIZE)
        fatal("type %s: element_size (%zu) exceeds the address space", name, type->element_size);
    if (type->tail_offset > type->size)
        fatal("type %s: tail_offset (%zu) exceeds size (%zu)", name, type->tail_offset, type->size);
    if (!type->element_size && (type->tail_offset || type->element_fields->count))
        fatal("type %s: element_size is 0, but tail_offset (%zu) or element_fields is set", name,
              type->tail_offset);
    validate_fields(name, type->fields, get_header_size(type), "object");
    validate_fields(name, type->element_fields, type->element_size, "element");
    if (type->element_fields->count && (type->tail_offset | type->element_size) % WORD_SIZE)
        fatal("type %s: the tail holds pointers, so tail_offset (%zu) and element_size (%zu) must "
              "be multiples of 8",
              name, type->tail_offset, type->element_size);
    if (type->trace && (type->fields->count || type->element_fields->count))
        fatal("type %s: it has both a trace function and fields; set only one of them", name);
}

static struct layout **get_bucket(const struct dusk_type *type) {
    size_t hash = type->size;
    for (const char *character = type->name; *character; character++)
        hash = hash * 31 + (unsigned char)*character;
    for (const struct dusk_field *field = type->fields; field->count; field++)
        hash = hash * 31 + field->offset / WORD_SIZE;
    return &buckets[hash % BUCKET_COUNT];
}

static bool are_fields_equal(const struct dusk_field *a, const struct dusk_field *b) {
    for (; a->count && b->count; a++, b++)
        if (a->offset != b->offset || a->count != b->count)
            return false;
    return a->count == b->count;
}

static bool are_types_equal(const struct dusk_type *a, const struct dusk_type *b) {
    return a->size == b->size && a->alignment == b->alignment && a->tail_offset == b->tail_offset &&
           a->element_size == b->element_size && a->trace == b->trace &&
           strcmp(a->name, b->name) == 0 && are_fields_equal(a->fields, b->fields) &&
           are_fields_equal(a->element_fields, b->element_fields);
}

static void add_to_pointer_mask(struct range fields, void *argument) {
    struct layout *layout = argument;
    if (fields.high <= MASK_WORDS * WORD_SIZE)
        layout->pointer_mask |= low_bit_mask((fields.high - fields.low) / WORD_SIZE)
                                << fields.low / WORD_SIZE;
    else
        layout->fits_mask = false;
}

/* Computes the fields that follow from layout->type. */
static void derive_fields(struct layout *layout) {
    struct dusk_type *type = &layout->type;
    type->cache = (struct dusk_type_cache){.layout = layout};
    if (type->alignment <= PAGE_BYTES)
        layout->mixed_size_class =
            size_class_find_aligned(max_size(type->size, MIN_SLOT_BYTES), type->alignment);
    layout->fits_mask =
        !type->trace && (!type->element_fields->count || type->size <= MASK_WORDS * WORD_SIZE);
    if (layout->fits_mask)
        layout_visit(layout, 0, (struct range){0, align_down(type->size, WORD_SIZE)},
                     add_to_pointer_mask, layout);
}

/* Whether `fields` lists each of the first `word_count` words. */
static bool lists_all_words(const struct dusk_field *fields, size_t word_count) {
    for (size_t offset = 0; offset < word_count * WORD_SIZE;) {
        const struct dusk_field *field = find_field(fields, offset);
        if (!field)
            return false;
        offset = field->offset + field->count * WORD_SIZE;
    }
    return true;
}

/* The words of each tail element that could be DUSK_PTRs: none unless all elements are aligned. */
static size_t count_element_words(const struct dusk_type *type) {
    return (type->tail_offset | type->element_size) % WORD_SIZE ? 0
                                                                : type->element_size / WORD_SIZE;
}

static bool has_unlisted_words(const struct dusk_type *type) {
    return !type->trace && type->alignment >= WORD_SIZE &&
           !(lists_all_words(type->fields, get_header_size(type) / WORD_SIZE) &&
             lists_all_words(type->element_fields, count_element_words(type)));
}

/* Allocates a layout for `type`, followed by `extra_bytes`, and its widened layout, which a bulk
 * copy could not fail to allocate later. The caller holds the lock, and calls finish_layout. */
static struct layout *allocate_layout(const struct dusk_type *type, size_t extra_bytes,
                                      struct widened_layout **widened) {
    size_t widened_bytes = has_unlisted_words(type) ? sizeof **widened : 0;
    char *block = metadata_alloc(widened_bytes + sizeof(struct layout) + extra_bytes);
    if (!block)
        return nullptr;
    struct layout *layout = (struct layout *)(block + widened_bytes);
    layout->type = *type;
    *widened = widened_bytes ? (struct widened_layout *)block : nullptr;
    return layout;
}

static void finish_layout(struct layout *layout, size_t struct_size,
                          struct widened_layout *widened) {
    layout->declared = layout;
    layout->struct_size = struct_size;
    derive_fields(layout);
    if (!widened)
        return;
    widened->fields[0].count = get_header_size(&layout->type) / WORD_SIZE;
    widened->element_fields[0].count = count_element_words(&layout->type);
    widened->layout =
        (struct layout){.type = layout->type, .declared = layout, .struct_size = struct_size};
    widened->layout.type.fields = widened->fields;
    widened->layout.type.element_fields = widened->element_fields;
    derive_fields(&widened->layout);
    layout->widened = &widened->layout;
}

static void *append_bytes(char **end, const void *from, size_t size) {
    *end += size;
    return memcpy(*end - size, from, size);
}

/* `fields` describes the first `described_bytes` of a struct of `size` bytes. */
static void record_unlisted_words(const struct dusk_field *fields, size_t described_bytes,
                                  size_t size) {
    if (size % WORD_SIZE || size > MASK_WORDS * WORD_SIZE)
        return;
    AO_t *mask = &unlisted_masks[size / WORD_SIZE];
    for (size_t index = 0; index < described_bytes / WORD_SIZE; index++)
        if (!find_field(fields, index * WORD_SIZE))
            AO_store(mask, *mask | (AO_t)1 << index);
}

/* Makes a deep copy of `type`. The caller holds the lock. */
static struct layout *create_layout(const struct dusk_type *type) {
    size_t fields_bytes = get_field_list_bytes(type->fields);
    size_t element_fields_bytes = get_field_list_bytes(type->element_fields);
    size_t name_bytes = strlen(type->name) + 1;
    struct widened_layout *widened = nullptr;
    struct layout *layout =
        allocate_layout(type, fields_bytes + element_fields_bytes + name_bytes, &widened);
    if (!layout)
        return nullptr;
    char *end = (char *)(layout + 1);
    layout->type.fields = append_bytes(&end, type->fields, fields_bytes);
    layout->type.element_fields = append_bytes(&end, type->element_fields, element_fields_bytes);
    layout->type.name = append_bytes(&end, type->name, name_bytes);
    finish_layout(layout, type->size, widened);
    if (widened) {
        layout->epoch = ++last_epoch;
        record_unlisted_words(type->fields, get_header_size(type), type->size);
        record_unlisted_words(type->element_fields, type->element_size, type->element_size);
    }
    return layout;
}

static struct layout *intern_layout(const struct dusk_type *description) {
    struct dusk_type type = {
        .name = description->name ? description->name : "unnamed type",
        .size = description->size,
        .alignment = description->alignment,
        .fields = description->fields ? description->fields : no_fields,
        .tail_offset = description->tail_offset,
        .element_size = description->element_size,
        .element_fields = description->element_fields ? description->element_fields : no_fields,
        .trace = description->trace,
    };
    if (!type.alignment) {
        type.alignment = WORD_SIZE;
        type.size = align_up(min_size(type.size, MAX_TYPE_SIZE), WORD_SIZE);
    }
    validate_type(&type);
    if (type.trace)
        AO_store(&has_traced_type, true);
    layout_lock();
    buckets = buckets ? buckets : metadata_alloc(BUCKET_COUNT * WORD_SIZE);
    struct layout *layout = nullptr;
    if (buckets) {
        struct layout **bucket = get_bucket(&type);
        for (layout = *bucket; layout && !are_types_equal(&layout->type, &type);)
            layout = layout->next;
        if (!layout && (layout = create_layout(&type))) {
            layout->next = *bucket;
            *bucket = layout;
        }
    }
    layout_unlock();
    /* Also for an existing layout: the thread that created it may not have reached this call. */
    if (layout)
        store_sites_rearm(layout->epoch);
    return layout;
}

struct layout *layout_register(struct dusk_type *type) {
    struct layout *layout = intern_layout(type);
    /* Release: publishes the layout. Pairs with layout_get. */
    AO_ptr_store_release(&type->cache.layout, layout);
    return layout;
}

struct dusk_type *dusk_type_create(const struct dusk_type *description) {
    if (!description)
        fatal("dusk_type_create: description is NULL");
    struct layout *layout = intern_layout(description);
    if (!layout)
        errno = ENOMEM;
    return layout ? &layout->type : nullptr;
}

/* An array is a tail without a header. The caller holds the lock. */
static struct layout *create_sized_layout(const struct layout *base, unsigned size_class) {
    struct dusk_type type = {
        .name = base->type.name,
        .size = size_class ? size_class_get_size(size_class) : MAX_TYPE_SIZE,
        .alignment = base->type.alignment,
        .fields = base->type.fields,
        .tail_offset = base->type.tail_offset,
        .element_size = base->type.element_size,
        .element_fields = base->type.element_fields,
        .trace = base->type.trace,
    };
    if (!type.element_size) {
        if (type.trace)
            fatal("type %s: it has a trace function, so there can be no array of it", type.name);
        if (type.fields->count && base->type.size % WORD_SIZE)
            fatal("type %s: size (%zu) is not a multiple of 8, so the pointers in an array of it "
                  "would be misaligned",
                  type.name, base->type.size);
        type.element_size = max_size(base->type.size, 1);
        type.element_fields = type.fields;
        type.fields = no_fields;
    }
    struct widened_layout *widened = nullptr;
    struct layout *layout = allocate_layout(&type, 0, &widened);
    if (layout)
        finish_layout(layout, base->struct_size, widened);
    return layout;
}

struct layout *layout_get_sized(struct layout *layout, size_t size) {
    size_t alignment = max_size(layout->type.alignment, MIN_SLOT_BYTES);
    unsigned size_class =
        alignment <= PAGE_BYTES ? size_class_find_aligned(max_size(size, 1), alignment) : 0;
    struct layout **sized = AO_ptr_load_acquire(&layout->sized);
    struct layout *found = sized ? AO_ptr_load_acquire(&sized[size_class]) : nullptr;
    if (LIKELY(found))
        return found;
    layout_lock();
    sized = layout->sized ? layout->sized : metadata_alloc(CLASS_COUNT * WORD_SIZE);
    if (sized) {
        AO_ptr_store_release(&layout->sized, sized);
        found = sized[size_class] ? sized[size_class] : create_sized_layout(layout, size_class);
        AO_ptr_store_release(&sized[size_class], found);
    }
    layout_unlock();
    return found;
}

unsigned layout_count_allocation(struct layout *layout) {
    unsigned span_class = AO_int_load_acquire(&layout->dedicated_class);
    unsigned next_class = AO_int_load(&next_span_class);
    if (span_class || next_class == DUSK_SPAN_CLASS_COUNT || !layout->mixed_size_class)
        return span_class;
    /* A lost update only delays the dedication. */
    size_t mixed_bytes =
        AO_load(&layout->mixed_bytes) + max_size(layout->type.size, MIN_SLOT_BYTES);
    AO_store(&layout->mixed_bytes, mixed_bytes);
    size_t step_count = (next_class - SPAN_CLASS_FIRST_DEDICATED) / CLASSES_PER_THRESHOLD_STEP;
    if (mixed_bytes < DEDICATION_THRESHOLD_BYTES * (1 + step_count))
        return 0;
    layout_lock();
    if (!layout->dedicated_class && next_span_class < DUSK_SPAN_CLASS_COUNT) {
        span_class_dedicate(next_span_class, layout, layout->type.size);
        AO_int_store_release(&layout->dedicated_class, next_span_class);
        AO_int_store(&next_span_class, next_span_class + 1);
    }
    layout_unlock();
    return layout->dedicated_class;
}

const struct dusk_field *layout_find_field(const struct layout *layout, size_t offset) {
    const struct dusk_type *type = &layout->type;
    if (!type->element_size || offset < type->tail_offset)
        return find_field(type->fields, offset);
    return find_field(type->element_fields, (offset - type->tail_offset) % type->element_size);
}

bool layout_is_unlisted_in_any_type(size_t size, size_t offset) {
    return size > MASK_WORDS * WORD_SIZE || offset >= size ||
           AO_load(&unlisted_masks[size / WORD_SIZE]) >> offset / WORD_SIZE & 1;
}

bool layout_any_is_traced(void) {
    return AO_load(&has_traced_type);
}

void layout_around_fork(enum fork_step step) {
    fork_hold_lock(&lock, step);
    store_sites_around_fork(step);
}
