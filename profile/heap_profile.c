/* Writes the allocation sites as pprof's profile.proto. It carries the names of functions, so that
 * it can be read without the program. Addresses serve as the ids of locations, functions and
 * mappings. */
#include "profile/heap_profile.h"

#include <dusk/profile.h>
#include <fcntl.h>
#include <sys/syscall.h>

#include "alloc/malloc/allocation_site.h"
#include "alloc/malloc/internal_heap.h"
#include "alloc/malloc/malloc_options.h"
#include "base/fatal.h"
#include "base/heapsort.h"
#include "base/os.h"
#include "base/output.h"
#include "base/trace/protobuf.h"

/* Field numbers, by message. */
enum profile_field : unsigned {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
    PROFILE_DEFAULT_SAMPLE_TYPE,
};
enum sample_field : unsigned { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum mapping_field : unsigned {
    MAPPING_ID = 1,
    MAPPING_LOW,
    MAPPING_HIGH,
    MAPPING_OFFSET,
    MAPPING_FILE,
    MAPPING_HAS_FUNCTIONS = 7
};
enum location_field : unsigned {
    LOCATION_ID = 1,
    LOCATION_MAPPING,
    LOCATION_ADDRESS,
    LOCATION_LINE
};
enum line_field : unsigned { LINE_FUNCTION = 1 };
enum function_field : unsigned { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME };

/* Indexes into the string table. The names of the counters and of the kinds follow their enums. */
enum string_index : unsigned {
    STRING_COUNTERS = 1,
    STRING_UNITS = 5,
    STRING_SPACE = 7,
    STRING_KIND,
    STRING_KINDS,
    STRING_VERSION = 11
};
static const char *const fixed_strings[] = {
    "",
    "alloc_objects",
    "alloc_space",
    "inuse_objects",
    "inuse_space",
    "count",
    "bytes",
    "space",
    "kind",
    "manual",
    "collected",
    (HEAP_PROFILE_FORMAT "1"),
};

static constexpr size_t FLUSH_THRESHOLD_BYTES = 16 * KIB;
static constexpr size_t MAX_STRING_BYTES = PATH_MAX;

struct profile {
    long descriptor, error;
    struct proto out;
    uint64_t string_count;
    struct symbol_cache *symbols;
    uintptr_t *addresses; /* of every frame so far */
    size_t address_count, address_capacity;
    char path[OUTPUT_PATH_SIZE];
    uint8_t buffer[FLUSH_THRESHOLD_BYTES + 3 * MAX_STRING_BYTES];
};

/* Flushes if at least `threshold_bytes` are buffered. Afterwards the buffer has capacity for a
 * location, with its function, its mapping and their names. */
static void flush_buffer(struct profile *profile, size_t threshold_bytes) {
    size_t buffered_bytes = (size_t)(profile->out.cursor - profile->buffer);
    if (buffered_bytes < threshold_bytes)
        return;
    profile->error =
        profile->error ?: output_write(profile->descriptor, profile->buffer, buffered_bytes);
    profile->out.cursor = profile->buffer;
}

static uint64_t write_string(struct profile *profile, const char *text) {
    proto_write_string(&profile->out, PROFILE_STRING, text, MAX_STRING_BYTES);
    return profile->string_count++;
}

/* A type and its unit, or a label and its value. */
static void write_pair(struct proto *out, unsigned field, uint64_t first, uint64_t second) {
    uint8_t *pair = proto_begin_message(out, field);
    proto_write_number(out, 1, first);
    proto_write_number(out, 2, second);
    proto_end_message(out, pair);
}

static void write_header(struct profile *profile) {
    struct proto *out = &profile->out;
    for (unsigned i = 0; i < SITE_COUNTER_COUNT; i++)
        write_pair(out, PROFILE_SAMPLE_TYPE, STRING_COUNTERS + i, STRING_UNITS + i % 2);
    write_pair(out, PROFILE_PERIOD_TYPE, STRING_SPACE, STRING_UNITS + 1);
    proto_write_number(out, PROFILE_PERIOD, sites_get_interval_bytes(SITE_MANUAL));
    proto_write_number(out, PROFILE_COMMENT, STRING_VERSION);
    proto_write_number(out, PROFILE_DEFAULT_SAMPLE_TYPE, STRING_COUNTERS + SITE_TOTAL_BYTES);
    for (size_t i = 0; i < COUNT_OF(fixed_strings); i++)
        write_string(profile, fixed_strings[i]);
}

static bool reserve_addresses(struct profile *profile, size_t count) {
    if (profile->address_count + count <= profile->address_capacity)
        return true;
    size_t capacity = 2 * profile->address_capacity + MAX_SITE_DEPTH;
    uintptr_t *addresses = internal_alloc(capacity * WORD_SIZE);
    if (!addresses) {
        profile->error = -ENOMEM;
        return false;
    }
    if (profile->addresses)
        memcpy(addresses, profile->addresses, profile->address_count * WORD_SIZE);
    internal_free(profile->addresses);
    profile->addresses = addresses;
    profile->address_capacity = capacity;
    return true;
}

static void write_sample(const struct allocation_site *site, void *argument) {
    struct profile *profile = argument;
    struct proto *out = &profile->out;
    if (!reserve_addresses(profile, site->depth))
        return;
    flush_buffer(profile, FLUSH_THRESHOLD_BYTES);
    uint8_t *sample = proto_begin_message(out, PROFILE_SAMPLE);
    for (size_t i = site_count_allocator_frames(site, &profile->symbols); i < site->depth; i++) {
        proto_write_number(out, SAMPLE_LOCATIONS, site->frames[i]);
        profile->addresses[profile->address_count++] = site->frames[i];
    }
    for (size_t i = 0; i < SITE_COUNTER_COUNT; i++) {
        size_t value = AO_load(&site->counters[i]);
        proto_write_number(out, SAMPLE_VALUES,
                           i % 2 ? value : (value + SITE_OBJECT_SCALE / 2) / SITE_OBJECT_SCALE);
    }
    write_pair(out, SAMPLE_LABEL, STRING_KIND, STRING_KINDS + site->kind);
    proto_end_message(out, sample);
}

static void write_mapping(struct profile *profile, const struct module_segment *segment) {
    struct proto *out = &profile->out;
    uint64_t file = write_string(profile, segment->path);
    uint8_t *mapping = proto_begin_message(out, PROFILE_MAPPING);
    proto_write_number(out, MAPPING_ID, segment->low);
    proto_write_number(out, MAPPING_LOW, segment->low);
    proto_write_number(out, MAPPING_HIGH, segment->high);
    proto_write_number(out, MAPPING_OFFSET, segment->file_offset);
    proto_write_number(out, MAPPING_FILE, file);
    proto_write_number(out, MAPPING_HAS_FUNCTIONS, true);
    proto_end_message(out, mapping);
}

/* pprof demangles C++ names itself. */
static void write_function(struct profile *profile, const struct symbol *symbol) {
    struct proto *out = &profile->out;
    uint64_t name = write_string(profile, symbol->name);
    uint8_t *function = proto_begin_message(out, PROFILE_FUNCTION);
    proto_write_number(out, FUNCTION_ID, symbol->start);
    proto_write_number(out, FUNCTION_NAME, name);
    proto_write_number(out, FUNCTION_SYSTEM_NAME, name);
    proto_end_message(out, function);
}

static void write_location(struct proto *out, uintptr_t address, const struct symbol *symbol) {
    uint8_t *location = proto_begin_message(out, PROFILE_LOCATION);
    proto_write_number(out, LOCATION_ID, address);
    proto_write_number(out, LOCATION_MAPPING, symbol->segment.low);
    proto_write_number(out, LOCATION_ADDRESS, address);
    if (symbol->name) {
        uint8_t *line = proto_begin_message(out, LOCATION_LINE);
        proto_write_number(out, LINE_FUNCTION, symbol->start);
        proto_end_message(out, line);
    }
    proto_end_message(out, location);
}

static bool is_address_less(void *addresses, size_t first, size_t second) {
    return ((uintptr_t *)addresses)[first] < ((uintptr_t *)addresses)[second];
}

static void swap_addresses(void *context, size_t first, size_t second) {
    uintptr_t *addresses = context;
    uintptr_t saved = addresses[first];
    addresses[first] = addresses[second];
    addresses[second] = saved;
}

/* In address order, so that each function and mapping is written once. */
static void write_locations(struct profile *profile) {
    if (!profile->addresses)
        return;
    /* Not qsort, which calls malloc and belongs to an upper layer when it is interposed. */
    heapsort_sort((struct heapsort_array){is_address_less, swap_addresses, profile->addresses},
                  profile->address_count);
    uintptr_t last_address = 0, last_function = 0, last_mapping = 0;
    for (size_t i = 0; i < profile->address_count; i++) {
        if (profile->addresses[i] == last_address)
            continue;
        last_address = profile->addresses[i];
        struct symbol symbol = symbolizer_look_up(&profile->symbols, last_address);
        flush_buffer(profile, FLUSH_THRESHOLD_BYTES);
        if (symbol.segment.low > last_mapping) {
            last_mapping = symbol.segment.low;
            write_mapping(profile, &symbol.segment);
        }
        if (symbol.start > last_function) {
            last_function = symbol.start;
            write_function(profile, &symbol);
        }
        write_location(&profile->out, last_address, &symbol);
    }
}

static long write_profile(long descriptor, void *argument) {
    struct profile *profile = argument;
    /* Clears O_NONBLOCK, since a pipe's reader may be slow. */
    OS_SYSCALL(SYS_fcntl, descriptor, F_SETFL, 0);
    profile->descriptor = descriptor;
    profile->out.cursor = profile->buffer;
    write_header(profile);
    sites_for_each(write_sample, profile);
    write_locations(profile);
    flush_buffer(profile, 0);
    return profile->error;
}

bool dusk_write_heap_profile(const char *path) {
    options_load();
    const char *default_path = option_get_path(&option_heap_profile);
    struct profile *profile = default_path ? internal_alloc(sizeof *profile) : nullptr;
    if (!profile) {
        errno = default_path ? ENOMEM : EINVAL;
        return false;
    }
    /* The profile must not sample what libc allocates while it is written. */
    sites_are_suppressed = true;
    long error = output_replace(path ?: default_path, profile->path, write_profile, profile);
    sites_are_suppressed = false;
    symbolizer_close(profile->symbols);
    internal_free(profile->addresses);
    internal_free(profile);
    if (error)
        errno = (int)-error;
    return !error;
}

/* exit may be called by a handler that interrupted dusk. */
__attribute__((destructor(101))) static void write_at_exit(void) {
    options_load();
    if (sites_are_profiled() && (thread_locks.held_ranks || !dusk_write_heap_profile(nullptr)))
        print_warning("cannot write the heap profile %s: %s", option_get_path(&option_heap_profile),
                      thread_locks.held_ranks ? "a signal handler called exit" : strerror(errno));
}
