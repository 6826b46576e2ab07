#include "gc/threads/discovery.h"

#include <pthread.h>
#include <string.h>

#include "base/procfs.h"
#include "base/readable_memory.h"
#include "gc/threads/libc_threads.h"
#include "gc/threads/memory_copy.h"

static constexpr size_t MIN_BUCKET_COUNT = 64;
static constexpr size_t MAX_BUCKET_COUNT = 4096;
static constexpr uint64_t HASH_MULTIPLIER = 0x9e3779b97f4a7c15;
static constexpr int MAX_WALK_ATTEMPTS = 8;

/* Under world_lock. Each search builds the two hash tables anew, since a handler may change a
 * record's control_block at any time between searches. */
static struct {
    void (*on_discovery)(struct thread *thread);
    size_t discovered_count;
    bool is_out_of_memory;
    uint64_t list_hash; /* of the nodes and ids in the current walk */
    uintptr_t *results;
    size_t result_count, result_capacity;
    size_t bucket_count;
    struct thread *by_id[MAX_BUCKET_COUNT], *by_control_block[MAX_BUCKET_COUNT];
} search;

static AO_t has_unlisted_threads;
static AO_t registering_routine;

void discovery_set_registering_routine(void *(*routine)(void *)) {
    AO_store(&registering_routine, (AO_t)routine);
}

bool discovery_has_registering_routine(void) {
    return AO_load(&registering_routine);
}

static size_t get_bucket_index(uintptr_t key) {
    return (key * HASH_MULTIPLIER >> 32) & (search.bucket_count - 1);
}

/* Whether the thread cannot exit until world_lock is released. */
static bool is_pinned(const struct thread *thread) {
    unsigned state = AO_int_load(&thread->state);
    return thread == thread_self || thread->role == ROLE_WORKER || state == THREAD_STOPPED ||
           state == THREAD_HELD;
}

static void index_by_id(struct thread *thread) {
    struct thread **bucket = &search.by_id[get_bucket_index((uintptr_t)thread->id)];
    thread->next_by_id = *bucket;
    *bucket = thread;
}

static void build_index(void) {
    size_t record_count = 0;
    FOR_EACH_THREAD(thread) {
        record_count++;
    }
    search.bucket_count = MIN_BUCKET_COUNT;
    while (search.bucket_count < min_size(record_count, MAX_BUCKET_COUNT))
        search.bucket_count *= 2;
    memset((void *)search.by_id, 0, search.bucket_count * sizeof *search.by_id);
    memset((void *)search.by_control_block, 0, search.bucket_count * sizeof *search.by_id);
    FOR_EACH_THREAD(thread) {
        index_by_id(thread);
        if (thread->control_block && is_pinned(thread)) {
            struct thread **bucket =
                &search.by_control_block[get_bucket_index(thread->control_block)];
            thread->next_by_control_block = *bucket;
            *bucket = thread;
        }
    }
}

static struct thread *find_by_id(pid_t id) {
    struct thread *thread = search.by_id[get_bucket_index((uintptr_t)id)];
    while (thread && thread->id != id)
        thread = thread->next_by_id;
    return thread;
}

static bool is_control_block_pinned(uintptr_t control_block) {
    const struct thread *thread = search.by_control_block[get_bucket_index(control_block)];
    while (thread && thread->control_block != control_block)
        thread = thread->next_by_control_block;
    return thread;
}

static bool read_member(void *value, size_t size, uintptr_t address, bool is_stable) {
    if (is_stable)
        memcpy(value, (const void *)address, size);
    return is_stable || (address % size == 0 && memory_copy_readable(value, address, size) == size);
}

/* 0 if the control block is unmapped. */
static pid_t read_thread_id(uintptr_t control_block, bool is_stable) {
    pid_t id = 0;
    return read_member(&id, sizeof id, control_block + libc_thread_list.id_offset, is_stable) ? id
                                                                                              : 0;
}

bool discovery_has_exited(const struct thread *thread) {
    if (thread->control_block && read_thread_id(thread->control_block, false) != thread->id)
        return true;
    /* The main thread stays a zombie, whether or not libc clears its id. */
    struct procfs_thread status;
    return (!thread->control_block || thread->id == getpid()) &&
           procfs_read_thread(thread->id, &status) && status.is_exiting;
}

bool discovery_found_unlisted_threads(void) {
    return AO_load(&has_unlisted_threads);
}

/* The thread pointer of a thread from a raw clone may point at anything. */
bool discovery_owns_thread_locals(pid_t id) {
    uintptr_t address = (uintptr_t)pthread_self() + libc_thread_list.id_offset;
    return memory_is_readable(address) && *(const volatile pid_t *)address == id;
}

static struct thread *add_record(pid_t id) {
    struct thread *thread = thread_add(id);
    if (thread)
        index_by_id(thread);
    search.is_out_of_memory |= !thread;
    return thread;
}

static void report_discovery(struct thread *thread, uintptr_t control_block) {
    thread->control_block = control_block;
    AO_int_store(&thread->uses_fallback_signal, true);
    search.discovered_count++;
    search.on_discovery(thread);
}

/* The kernel reuses ids and libc reuses control blocks, but a new thread's thread_self is null. */
static bool is_record_current(const struct thread *thread, uintptr_t control_block) {
    struct thread *self = nullptr;
    return is_pinned(thread) || AO_int_load(&thread->state) != THREAD_RUNNING ||
           (thread->role == ROLE_EXEMPT && thread->id == getpid()) ||
           (thread->role == ROLE_DETACHED && thread->control_block == control_block &&
            read_member((void *)&self, WORD_SIZE, (uintptr_t)thread->self_slot, false) &&
            self == thread);
}

static bool will_register(uintptr_t control_block) {
    uintptr_t routine = 0;
    size_t offset = libc_thread_list.start_routine_offset;
    return offset && read_member(&routine, WORD_SIZE, control_block + offset, false) && routine &&
           routine == AO_load(&registering_routine);
}

/* Returns false if the thread has exited. */
static bool visit_listed_thread(uintptr_t control_block, pid_t id) {
    struct thread *thread = find_by_id(id);
    if (thread && is_record_current(thread, control_block))
        return true;
    if (!os_signal_thread(id, 0))
        return false;
    /* Any other record may be this thread's own, and then it has registered already. */
    bool is_starting = (!thread || thread->role == ROLE_STARTING) && will_register(control_block);
    if (!thread)
        thread = add_record(id);
    else if (!is_starting)
        thread_reset(thread);
    if (thread && is_starting)
        thread->role = ROLE_STARTING;
    else if (thread)
        report_discovery(thread, control_block);
    return true;
}

static bool grow_results(void) {
    size_t capacity = max_size(2 * search.result_capacity, os_get_page_size() / WORD_SIZE);
    uintptr_t *results = os_map(capacity * WORD_SIZE);
    if (!results)
        return false;
    for (size_t i = 0; i < search.result_count; i++)
        results[i] = search.results[i];
    os_unmap(search.results, search.result_capacity * WORD_SIZE);
    search.results = results;
    search.result_capacity = capacity;
    return true;
}

static void save_result(uintptr_t control_block) {
    uintptr_t result = 0;
    if (!read_member(&result, WORD_SIZE, control_block + libc_thread_list.result_offset, false) ||
        !result)
        return;
    if (search.result_count < search.result_capacity || grow_results())
        search.results[search.result_count++] = result;
    else
        search.is_out_of_memory = true;
}

struct range discovery_get_thread_results(void) {
    return (struct range){(uintptr_t)search.results,
                          (uintptr_t)search.results + search.result_count * WORD_SIZE};
}

/* Returns false if the walk left the list. Brent's algorithm detects that it is on another one. */
static bool walk_list(uintptr_t first_node) {
    uintptr_t node = first_node;
    uintptr_t checkpoint = first_node;
    bool is_stable = true;
    for (size_t step_count = 1;; step_count++) {
        if (!read_member(&node, sizeof node, node + libc_thread_list.next_offset, is_stable))
            return false;
        if (node == first_node || node == checkpoint)
            return node == first_node;
        checkpoint = is_power_of_two(step_count) ? node : checkpoint;
        uintptr_t control_block = node - libc_thread_list.node_offset;
        is_stable = is_control_block_pinned(control_block);
        pid_t id = read_thread_id(control_block, is_stable);
        search.list_hash = (search.list_hash ^ node ^ (uint64_t)id << 40) * HASH_MULTIPLIER + 1;
        if ((id <= 0 || !visit_listed_thread(control_block, id)) && libc_thread_list.result_offset)
            save_result(control_block);
    }
}

static bool walk_all_lists(void) {
    const uintptr_t *sentinels = libc_thread_list.sentinels;
    search.list_hash = search.result_count = 0;
    if (!sentinels[0])
        return walk_list((uintptr_t)pthread_self() + libc_thread_list.node_offset);
    return walk_list(sentinels[0]) && walk_list(sentinels[1]);
}

/* An unknown thread may start another behind the walk, and exit before the walk reaches it. So a
 * search that discovers nothing ends only when two walks agree. */
static bool find_listed_threads(void) {
    bool has_previous_walk = false;
    for (int attempt = 0; attempt < MAX_WALK_ATTEMPTS; attempt++) {
        uint64_t previous_hash = search.list_hash;
        bool is_complete = walk_all_lists();
        if (search.discovered_count ||
            (is_complete && has_previous_walk && search.list_hash == previous_hash))
            return true;
        has_previous_walk = is_complete;
    }
    return false;
}

static void visit_procfs_thread(pid_t id) {
    struct procfs_thread status;
    if (find_by_id(id) || !os_signal_thread(id, 0) || !procfs_read_thread(id, &status))
        return;
    struct thread *thread = add_record(id);
    if (!thread)
        return;
    if (status.is_exiting || status.is_kernel_worker || status.is_emulated) {
        thread->role = ROLE_EXEMPT;
    } else {
        AO_store_full(&has_unlisted_threads, true);
        report_discovery(thread, 0);
    }
}

/* Each record that is counted belongs to a thread that was alive both before and after the kernel's
 * count, so equal counts leave no room for another thread. */
static void find_unlisted_threads(void) {
    size_t kernel_count = procfs_count_threads();
    size_t record_count = 0;
    FOR_EACH_THREAD(thread) {
        if (is_pinned(thread) || os_signal_thread(thread->id, 0))
            record_count++;
        else
            thread_remove(thread);
    }
    if (kernel_count > record_count) {
        build_index();
        procfs_for_each_thread(visit_procfs_thread);
    }
}

bool discovery_find_threads(void (*on_discovery)(struct thread *thread)) {
    search.on_discovery = on_discovery;
    search.discovered_count = 0;
    search.is_out_of_memory = false;
    build_index();
    if (!find_listed_threads())
        return false;
    if (!search.discovered_count)
        find_unlisted_threads();
    return !search.is_out_of_memory;
}
