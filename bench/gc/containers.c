/* dusk's slice and map, for comparison with Go's. Each operation is timed separately, on
 * containers that start empty. */

#include "bench/clock.h"
#include "bench/workload.h"

constexpr int BATCH_SIZE = 1000;
constexpr int KEY_TEXT_SIZE = 24;

enum element_kind { INTEGERS, POINTERS, STRINGS };

DUSK_MAP(integer_map, uint64_t, uint64_t);
DUSK_MAP(pointer_map, uint64_t, uint64_t *);
DUSK_STRING_MAP(string_map, uint64_t);

/* The first `size` keys are in the map, and the next `size` are not. */
struct fixture {
    enum element_kind element_kind;
    const struct dusk_map_kind *kind;
    size_t size, rounds;
    char *keys;
    uint64_t *target;
};

static const void *volatile sink;

static void print_metric(const struct job *job, const char *name, uint64_t time, size_t count) {
    if (job->thread == 0)
        printf("%s %.3f\n", name, (double)time / (double)count);
}

DUSK_INLINE char *get_key(struct fixture fixture, size_t index) {
    return fixture.keys + index * fixture.kind->key.size;
}

/* The text of all string keys is in one block, which is never freed. */
DUSK_INLINE char *make_keys(struct fixture fixture) {
    size_t count = 2 * fixture.size;
    char *text = fixture.element_kind == STRINGS ? checked_malloc(count * KEY_TEXT_SIZE) : nullptr;
    fixture.keys = dusk_new_bytes(count * fixture.kind->key.size);
    for (size_t i = 0; i < count; i++) {
        uint64_t number = i * 0x9e3779b97f4a7c15;
        if (text) {
            sprintf(text + i * KEY_TEXT_SIZE, "user:%lu", number >> 32);
            *(dusk_string *)get_key(fixture, i) = dusk_string_of(text + i * KEY_TEXT_SIZE);
        } else {
            *(uint64_t *)get_key(fixture, i) = number;
        }
    }
    return fixture.keys;
}

DUSK_INLINE void shuffle(struct job *job, struct fixture fixture) {
    for (size_t i = fixture.size; i > 1; i--) {
        char temporary[sizeof(dusk_string)], *other = get_key(fixture, job_random(job, i));
        memcpy(temporary, other, fixture.kind->key.size);
        memmove(other, get_key(fixture, i - 1), fixture.kind->key.size);
        memcpy(get_key(fixture, i - 1), temporary, fixture.kind->key.size);
    }
}

DUSK_INLINE uint64_t append_all(struct fixture fixture) {
    DUSK_SLICE(uint64_t) integers = {0};
    DUSK_SLICE(uint64_t *) pointers = {0};
    DUSK_SLICE(dusk_string) strings = {0};
    for (size_t i = 0; i < fixture.size; i++) {
        if (fixture.element_kind == INTEGERS)
            DUSK_SLICE_APPEND(&integers, i);
        else if (fixture.element_kind == POINTERS)
            DUSK_SLICE_APPEND(&pointers, fixture.target);
        else
            DUSK_SLICE_APPEND(&strings, *(dusk_string *)get_key(fixture, i));
    }
    sink = fixture.element_kind == INTEGERS   ? (const void *)integers.data
           : fixture.element_kind == POINTERS ? (const void *)pointers.data
                                              : (const void *)strings.data;
    return integers.length + pointers.length + strings.length;
}

DUSK_INLINE void insert(struct fixture fixture, dusk_map *map, size_t index) {
    uint64_t value = fixture.element_kind == POINTERS ? (uintptr_t)fixture.target : index;
    dusk_map_set(fixture.kind, map, get_key(fixture, index), &value);
}

DUSK_INLINE uint64_t look_up_all(struct fixture fixture, const dusk_map *map, size_t first) {
    uint64_t sum = 0;
    for (size_t round = 0; round < fixture.rounds; round++) {
        for (size_t i = first; i < first + fixture.size; i++) {
            const void *value = dusk_map_find(fixture.kind, map, get_key(fixture, i));
            if (value)
                sum += fixture.element_kind == POINTERS ? **(uint64_t *const *)value
                                                        : *(uint64_t *)value;
        }
    }
    return sum;
}

DUSK_INLINE uint64_t time_appends(const struct job *job, struct fixture fixture) {
    uint64_t checksum = 0, start = clock_now_ns();
    for (size_t round = 0; round < fixture.rounds; round++)
        checksum += append_all(fixture);
    print_metric(job, "append", clock_now_ns() - start, fixture.rounds * fixture.size);
    sink = nullptr;
    return checksum;
}

/* Small maps are timed in batches, to amortise the clock reads. */
DUSK_INLINE uint64_t time_writes(const struct job *job, struct fixture fixture) {
    size_t batch = (BATCH_SIZE + fixture.size - 1) / fixture.size, done = 0;
    dusk_map *const *maps = DUSK_NEW_REFS(dusk_map, batch);
    uint64_t checksum = 0, insert_ns = 0, delete_ns = 0;
    for (; done < fixture.rounds; done += batch) {
        uint64_t start = clock_now_ns();
        for (size_t map_index = 0; map_index < batch; map_index++) {
            dusk_map *map = dusk_map_new(fixture.kind);
            DUSK_SET_AT(maps, map_index, map);
            for (size_t i = 0; i < fixture.size; i++)
                insert(fixture, map, i);
            checksum += dusk_map_length(map);
        }
        uint64_t middle = clock_now_ns();
        for (size_t map_index = 0; map_index < batch; map_index++) {
            for (size_t i = 0; i < fixture.size; i++)
                dusk_map_delete(fixture.kind, maps[map_index], get_key(fixture, i));
            checksum = mix_checksum(checksum, dusk_map_length(maps[map_index]));
        }
        insert_ns += middle - start;
        delete_ns += clock_now_ns() - middle;
    }
    dusk_clear(maps, batch * sizeof(void *));
    print_metric(job, "insert", insert_ns, done * fixture.size);
    print_metric(job, "delete", delete_ns, done * fixture.size);
    return checksum;
}

DUSK_INLINE uint64_t time_reads(struct job *job, struct fixture fixture) {
    dusk_map *map = dusk_map_new(fixture.kind);
    uint64_t max_ns = 0, last = clock_now_ns();
    for (size_t i = 0; i < fixture.size; i++) {
        insert(fixture, map, i);
        uint64_t time = clock_now_ns();
        max_ns = time - last > max_ns ? time - last : max_ns;
        last = time;
    }
    print_metric(job, "max", max_ns, 1);
    shuffle(job, fixture);
    uint64_t start = clock_now_ns();
    uint64_t checksum = look_up_all(fixture, map, 0);
    uint64_t middle = clock_now_ns();
    checksum = mix_checksum(checksum, look_up_all(fixture, map, fixture.size));
    print_metric(job, "miss", clock_now_ns() - middle, fixture.rounds * fixture.size);
    print_metric(job, "hit", middle - start, fixture.rounds * fixture.size);
    return checksum;
}

/* A scale below 1 also limits the size. */
DUSK_INLINE uint64_t run_operations(struct job *job, enum element_kind element_kind,
                                    const struct dusk_map_kind *kind, size_t size) {
    size_t max_size = job_count_steps(job, 10000000);
    struct fixture fixture = {element_kind, kind, size < max_size ? size : max_size,
                              .target = dusk_new_bytes(16)};
    fixture.rounds = job_count_steps(job, 3000000) / fixture.size + 1;
    fixture.keys = make_keys(fixture);
    *fixture.target = 1;
    uint64_t checksum = time_appends(job, fixture);
    checksum = mix_checksum(checksum, time_writes(job, fixture));
    return mix_checksum(checksum, time_reads(job, fixture));
}

static uint64_t integers(struct job *job, size_t size) {
    return run_operations(job, INTEGERS, &integer_map_kind, size);
}

static uint64_t pointers(struct job *job, size_t size) {
    return run_operations(job, POINTERS, &pointer_map_kind, size);
}

static uint64_t strings(struct job *job, size_t size) {
    return run_operations(job, STRINGS, &string_map_kind, size);
}

#define ROW(name, function, size)                        \
    static uint64_t function##_##size(struct job *job) { \
        return function(job, size);                      \
    }                                                    \
    WORKLOAD(name, function##_##size)

ROW("int-10", integers, 10);
ROW("int-1k", integers, 1000);
ROW("int-100k", integers, 100000);
ROW("int-10m", integers, 10000000);
ROW("ptr-10", pointers, 10);
ROW("ptr-1k", pointers, 1000);
ROW("ptr-1m", pointers, 1000000);
ROW("str-10", strings, 10);
ROW("str-1k", strings, 1000);
ROW("str-1m", strings, 1000000);
