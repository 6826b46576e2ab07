#include "probe.h"

#include <sched.h>
#include <string.h>

enum { MAX_WATCH_COUNT = 1024 };

static struct watch {
    dusk_weak *weak;
    uintptr_t hidden;
} watches[MAX_WATCH_COUNT];
static atomic_size_t watch_count;

NOT_INLINED void scrub(void) {
    char dead[16 * KIB];
    explicit_bzero(dead, sizeof dead);
#ifdef __x86_64__
    __asm__ volatile(".irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
                     "xor %%\\name, %%\\name\n"
                     ".endr" ::
                         : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11");
#else
    __asm__ volatile(".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18\nmov x\\n, 0\n.endr" ::
                         : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11",
                           "x12", "x13", "x14", "x15", "x16", "x17", "x18");
#endif
}

NOT_INLINED void call_and_scrub(void (*function)(void)) {
    void (*volatile opaque)(void) = function;
    opaque();
    scrub();
}

NOT_INLINED watch watch_object(const void *object) {
    struct watch *watched = &watches[watch_count++ % MAX_WATCH_COUNT];
    *watched = (struct watch){dusk_weak_new(object), ~(uintptr_t)object};
    return watched;
}

static NOT_INLINED watch create_watched_node(void *volatile *root, struct node *holder) {
    struct node *node = DUSK_NEW(node_type);
    if (root)
        *root = node;
    if (holder)
        DUSK_SET(holder, next, node);
    return watch_object(node);
}

static watch scrub_and_return(watch watched) {
    scrub();
    return watched;
}

watch watch_new(void) {
    return scrub_and_return(create_watched_node(nullptr, nullptr));
}

watch watch_new_in(void *volatile *root) {
    return scrub_and_return(create_watched_node(root, nullptr));
}

watch watch_new_under(struct node *holder) {
    return scrub_and_return(create_watched_node(nullptr, holder));
}

uintptr_t watch_hidden(watch watched) {
    return watched->hidden;
}

NOT_INLINED void *watch_reveal(watch watched) {
    return (void *)~watched->hidden;
}

static NOT_INLINED bool has_referent(watch watched) {
    return dusk_weak_get(watched->weak);
}

bool watch_is_alive(watch watched) {
    bool alive = has_referent(watched);
    scrub();
    return alive;
}

struct node *list_create(size_t count) {
    struct node *list = nullptr;
    for (size_t i = 1; i <= count; i++) {
        struct node *node = DUSK_NEW(node_type);
        DUSK_SET(node, next, list);
        node->value = i;
        list = node;
    }
    return list;
}

void list_check(const struct node *list, size_t count) {
    for (; count; count--, list = list->next)
        REQUIRE_THAT(list && list->value == count, "node %zu, at %p", count, (const void *)list);
    REQUIRE(!list);
}

void make_garbage(size_t bytes) {
    for (size_t done = 0; done < bytes; done += sizeof(struct node))
        dusk_keep_alive(DUSK_NEW(node_type));
}

struct dusk_gc_stats read_gc_stats(void) {
    struct dusk_gc_stats stats;
    dusk_read_gc_stats(&stats);
    return stats;
}

void spin_until_at_least(const atomic_int *counter, int value) {
    while (*counter < value)
        sched_yield();
}

void require_kept_until_joined(watch watched, pthread_t thread, atomic_int *stage) {
    REQUIRE_KEPT(watched);
    *stage = 2;
    join_thread(thread);
    REQUIRE_FREED(watched);
}

void collect_until(const atomic_int *counter, int value) {
    while (*counter < value) {
        dusk_collect();
        sched_yield();
    }
}
