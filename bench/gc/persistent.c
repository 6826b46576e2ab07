/* A persistent map. An update copies the path to its key, and recent versions stay readable. */
#include "bench/workload.h"

constexpr int VERSION_COUNT = 64;

struct map {
    DUSK_PTR(struct map) left;
    DUSK_PTR(struct map) right;
    size_t key;
    uint64_t value;
};
DUSK_TYPE(map_type, struct map, left, right);

static struct map *map_new(struct map *left, struct map *right, size_t key, uint64_t value) {
    struct map *map = DUSK_NEW(map_type);
    DUSK_SET(map, left, left);
    DUSK_SET(map, right, right);
    map->key = key;
    map->value = value;
    return map;
}

static struct map *map_build(size_t low, size_t high) {
    size_t key = (low + high) / 2;
    return low == high ? nullptr : map_new(map_build(low, key), map_build(key + 1, high), key, key);
}

static struct map *map_update(const struct map *map, size_t key, uint64_t value) {
    if (!map || key == map->key)
        return map_new(map ? map->left : nullptr, map ? map->right : nullptr, key, value);
    if (key < map->key)
        return map_new(map_update(map->left, key, value), map->right, map->key, map->value);
    return map_new(map->left, map_update(map->right, key, value), map->key, map->value);
}

static uint64_t map_get(const struct map *map, size_t key) {
    while (map && key != map->key)
        map = key < map->key ? map->left : map->right;
    return map ? map->value : 0;
}

static uint64_t persistent(struct job *job) {
    size_t count = job_count_items(job, sizeof(struct map));
    struct map *const *versions = DUSK_NEW_REFS(struct map, VERSION_COUNT);
    struct map *map = map_build(0, count);
    uint64_t checksum = 0;
    for (size_t step = job_count_steps(job, 300000); step > 0; step--) {
        size_t key = job_random(job, count);
        checksum = mix_checksum(checksum, map_get(versions[step % VERSION_COUNT], key));
        map = map_update(map, key, step);
        DUSK_SET_AT(versions, step % VERSION_COUNT, map);
    }
    return checksum;
}
WORKLOAD("persistent", persistent);
