/* Observing the lifetime of objects. A test holds only a watch, which is a weak reference, so that
 * no stale pointer in its frame or registers can retain the object. */
#pragma once

#include <dusk.h>
#include <pthread.h>
#include <stdatomic.h>

#include "case.h"
#include "support/thread.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

struct node {
    DUSK_PTR(struct node) next;
    DUSK_PTR(void) other;
    uintptr_t value;
};
DUSK_TYPE(node_type, struct node, next, other);

typedef const struct watch *watch;

/* The caller is about to return, and its own caller then calls scrub. */
watch watch_object(const void *object);

/* A new node, which nothing points at, or only the root, or only holder->next. */
watch watch_new(void);
watch watch_new_in(void *volatile *root);
watch watch_new_under(struct node *holder);

/* The complement of the address, which is not a root. */
uintptr_t watch_hidden(watch watched);
void *watch_reveal(watch watched);

/* Whether its weak reference is still set. During marking this shades it. */
bool watch_is_alive(watch watched);

/* After a full cycle. */
#define REQUIRE_KEPT(watched) REQUIRE((dusk_collect(), watch_is_alive(watched)))
#define REQUIRE_FREED(watched) REQUIRE((dusk_collect(), !watch_is_alive(watched)))

/* Zeroes the dead part of the stack, and the registers that a call may change. */
void scrub(void);

/* Calls the function in a frame of its own, and scrubs. */
void call_and_scrub(void (*function)(void));

/* A list of `count` nodes whose values count down to 1, and a check of one. */
struct node *list_create(size_t count);
void list_check(const struct node *list, size_t count);

void make_garbage(size_t bytes);
struct dusk_gc_stats read_gc_stats(void);

/* Spins in the program's own code, so only a signal can stop the caller. */
void spin_until_at_least(const atomic_int *counter, int value);

/* The thread holds the object, and ends once the stage is 2. */
void require_kept_until_joined(watch watched, pthread_t thread, atomic_int *stage);

/* Runs full cycles until the counter reaches `value`. */
void collect_until(const atomic_int *counter, int value);
