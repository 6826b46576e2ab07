/* Goroutine stacks. From its lowest address, each has a guard, a signal reserve and the size that
 * was requested. The kernel commits only the pages that are touched. A stack is never unmapped,
 * and neither is its descriptor. */
#pragma once

#include "base/os.h"
#include "runtime/sched/stack/sanitizers.h"

/* A stack of order n has 1 << n bytes above its signal reserve. */
constexpr unsigned STACK_MIN_ORDER = 14;
constexpr unsigned STACK_MAX_ORDER = 30;

/* The fields up to `order` are constant, except `next`. */
struct stack {
    struct stack *next; /* in a free list, whose owner writes it */
    struct range range; /* includes the signal reserve */
    unsigned guard_bytes;
    unsigned order;
    struct sanitizer_stack sanitizer_state;
};

/* A processor's free stacks, all of the default order. */
struct stack_cache {
    struct stack *first;
    unsigned count;
};

constexpr unsigned STACK_CACHE_CAPACITY = 64;

/* Constant once the scheduler has started. */
extern unsigned stack_default_order HIDDEN_SYMBOL;

void stack_pool_init(size_t default_stack_bytes);

unsigned stack_get_order(size_t size_bytes);

/* The lowest address above the signal reserve. */
uintptr_t stack_get_limit(const struct stack *stack);

/* Whether the address is in the stack's guard. */
static inline bool stack_guard_contains(const struct stack *stack, uintptr_t address) {
    return stack->range.low - 1 - address < stack->guard_bytes;
}

/* The caller of the rest is inside the runtime. Allocation aborts if the OS refuses memory. */
struct stack *stack_pool_alloc(unsigned order);
void stack_pool_free(struct stack *stack);
void stack_cache_refill(struct stack_cache *cache);
void stack_cache_spill(struct stack_cache *cache);

static inline struct stack *stack_cache_pop(struct stack_cache *cache) {
    if (UNLIKELY(!cache->first))
        stack_cache_refill(cache);
    struct stack *stack = cache->first;
    cache->first = stack->next;
    cache->count--;
    return stack;
}

/* The stack stays in the cache until the next call, so the caller may still be running on it. */
static inline void stack_cache_push(struct stack_cache *cache, struct stack *stack) {
    if (UNLIKELY(cache->count == STACK_CACHE_CAPACITY))
        stack_cache_spill(cache);
    stack->next = cache->first;
    cache->first = stack;
    cache->count++;
}

/* For sysmon. The first selects the stacks that have been free since its previous call. The second
 * releases the pages of one of those, and returns false if none is left. */
void stack_pool_age(void);
[[nodiscard]] bool stack_pool_release_one(void);
