#include "gc/mark/packet_pool.h"

#include "base/fatal.h"
#include "base/os.h"

constexpr size_t PACKETS_PER_CHUNK = 255;
constexpr size_t PERMANENT_CHUNK_COUNT = 4;
constexpr size_t TASK_RESERVE_PACKETS = 64;

struct packet_chunk {
    alignas(sizeof(struct packet)) struct packet_chunk *next;
    alignas(sizeof(struct packet)) struct packet packets[PACKETS_PER_CHUNK];
};

/* Under the mark queue's lock. chunk_count is also read without it. */
static struct {
    struct packet *free_list;
    size_t allocated_count;
    struct packet_chunk *chunks;
    struct packet_chunk *current_chunk; /* the chunks after it are unused in this cycle */
    size_t current_chunk_index;
    size_t next_packet_index; /* in current_chunk */
    AO_t chunk_count;
    size_t recent_chunk_index; /* the decaying maximum of current_chunk_index over past cycles */
    bool has_mmap_failed;      /* in this cycle, which then does not call it again */
} pool CACHE_ALIGNED;

static bool add_chunk(void) {
    struct packet_chunk *chunk = os_map(sizeof *chunk);
    if (!chunk)
        return false;
    if (pool.current_chunk) {
        chunk->next = pool.current_chunk->next;
        pool.current_chunk->next = chunk;
    } else {
        pool.chunks = pool.current_chunk = chunk;
    }
    AO_store(&pool.chunk_count, pool.chunk_count + 1);
    return true;
}

bool packet_pool_init(void) {
    while (pool.chunk_count < PERMANENT_CHUNK_COUNT)
        if (!add_chunk())
            return false;
    return true;
}

static size_t count_available_packets(void) {
    return pool.chunk_count * PACKETS_PER_CHUNK - pool.allocated_count;
}

/* Returns whether a packet is available beyond the reserve. */
static bool grow_if_needed(void) {
    if (LIKELY(count_available_packets() > TASK_RESERVE_PACKETS))
        return true;
    pool.has_mmap_failed = pool.has_mmap_failed || !add_chunk();
    return !pool.has_mmap_failed;
}

static struct packet *pop_available_packet(enum packet_kind kind) {
    struct packet *packet = pool.free_list;
    if (packet) {
        pool.free_list = packet->next;
    } else {
        if (pool.next_packet_index == PACKETS_PER_CHUNK) {
            pool.current_chunk = pool.current_chunk->next;
            pool.current_chunk_index++;
            pool.next_packet_index = 0;
        }
        packet = &pool.current_chunk->packets[pool.next_packet_index++];
    }
    pool.allocated_count++;
    packet->kind = kind;
    packet->count = 0;
    return packet;
}

struct packet *packet_pool_try_allocate(enum packet_kind kind) {
    return grow_if_needed() ? pop_available_packet(kind) : nullptr;
}

struct packet *packet_pool_allocate_task(void) {
    CHECK(grow_if_needed() || count_available_packets(),
          "more than TASK_RESERVE_PACKETS mark tasks are queued");
    return pop_available_packet(PACKET_OF_TASK);
}

void packet_pool_free(struct packet *packet) {
    packet->next = pool.free_list;
    pool.free_list = packet;
    pool.allocated_count--;
}

void packet_pool_reset(void) {
    /* A minor cycle needs few chunks, and the next full cycle as many as the last one did. */
    size_t decayed_index = pool.recent_chunk_index - (pool.recent_chunk_index + 3) / 4;
    pool.recent_chunk_index = max_size(pool.current_chunk_index, decayed_index);
    pool.free_list = nullptr;
    pool.current_chunk = pool.chunks;
    pool.allocated_count = pool.current_chunk_index = pool.next_packet_index = 0;
    pool.has_mmap_failed = false;
}

struct packet_chunk *packet_pool_take_spare_chunks(void) {
    /* A cycle may be in progress, so one chunk after current_chunk stays, for the reserve. */
    size_t retained_count = max_size(
        max_size(pool.recent_chunk_index, pool.current_chunk_index) + 2, PERMANENT_CHUNK_COUNT);
    if (retained_count >= pool.chunk_count)
        return nullptr;
    struct packet_chunk *last = pool.chunks;
    for (size_t i = 1; i < retained_count; i++)
        last = last->next;
    struct packet_chunk *spare_chunks = last->next;
    last->next = nullptr;
    AO_store(&pool.chunk_count, retained_count);
    return spare_chunks;
}

void packet_pool_unmap_chunks(struct packet_chunk *chunks) {
    while (chunks) {
        struct packet_chunk *next = chunks->next;
        os_unmap(chunks, sizeof *chunks);
        chunks = next;
    }
}

size_t packet_pool_get_mapped_bytes(void) {
    return saturating_sub(AO_load(&pool.chunk_count), PERMANENT_CHUNK_COUNT) *
           sizeof(struct packet_chunk);
}
