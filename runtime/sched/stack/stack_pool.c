#include "runtime/sched/stack/stack_pool.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/fatal.h"
#include "base/metadata.h"
#include "runtime/sched/spin.h"

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

constexpr size_t CHUNK_BYTES = 16 * MIB;

/* Code without stack probes can step over a guard that is smaller than its frame. A wide guard
 * costs 2 KiB of page tables, so only the first stacks have one. The narrow guard covers libc,
 * which takes up to 64 KiB at once. */
constexpr size_t WIDE_GUARD_BYTES = MIB;
constexpr size_t NARROW_GUARD_BYTES = 64 * KIB;
constexpr size_t MAX_WIDE_GUARD_COUNT = 5120;

/* Wide guards take at most this fraction of RLIMIT_AS. */
constexpr size_t WIDE_GUARD_ADDRESS_SPACE_DIVISOR = 8;

/* The frames of the stop signal's handler, of preemption and of the relay to a program's handler.
 */
constexpr size_t SIGNAL_HANDLER_BYTES = 12 * KIB;

/* For kernels without AT_MINSIGSTKSZ. It holds the registers of AVX-512, or aarch64's base frame.
 */
constexpr size_t MIN_SIGNAL_FRAME_BYTES = 5 * KIB;

/* Stack tops are offset by up to this many cache lines, so that they map to different cache sets.
 */
constexpr size_t CACHE_COLOR_COUNT = 24;

struct size_pool {
    struct stack *resident; /* free, with their pages; the most recently used is first */
    struct stack *released; /* free, without pages */
    size_t resident_count;
    size_t min_resident_count; /* since the last stack_pool_age */
    size_t surplus_count;      /* resident stacks to release */
    struct range unused;       /* the rest of the last chunk */
};

static volatile unsigned lock;
static struct size_pool pools[STACK_MAX_ORDER + 1]; /* under the lock, as is the next */
static size_t created_count;

/* Constant once the scheduler has started. */
unsigned stack_default_order;
static size_t signal_reserve_bytes;
static size_t wide_guard_count;

unsigned stack_get_order(size_t size_bytes) {
    unsigned order = STACK_MIN_ORDER;
    while ((size_t)1 << order < max_size(size_bytes, os_get_page_size()))
        order++;
    return order;
}

/* The reserve has room for a program's signal and the stop signal, nested, on a full stack. */
void stack_pool_init(size_t default_stack_bytes) {
    stack_default_order = stack_get_order(default_stack_bytes);
    size_t frame_bytes =
        max_size(PRESERVE_ERRNO(getauxval(AT_MINSIGSTKSZ)), MIN_SIGNAL_FRAME_BYTES) + RED_ZONE;
    signal_reserve_bytes = align_up(2 * frame_bytes + SIGNAL_HANDLER_BYTES, os_get_page_size());
    struct rlimit address_space = {RLIM_INFINITY, RLIM_INFINITY};
    (void)getrlimit(RLIMIT_AS, &address_space);
    wide_guard_count =
        min_size(MAX_WIDE_GUARD_COUNT,
                 address_space.rlim_cur / WIDE_GUARD_ADDRESS_SPACE_DIVISOR / WIDE_GUARD_BYTES);
}

uintptr_t stack_get_limit(const struct stack *stack) {
    return stack->range.low + signal_reserve_bytes;
}

static struct range map_chunk(size_t slot_bytes, unsigned order) {
    for (size_t count = max_size(CHUNK_BYTES / slot_bytes, 1); count; count /= 2) {
        size_t size = count * slot_bytes;
        void *start = PRESERVE_ERRNO(mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
        if (start != MAP_FAILED) {
            os_advise_huge_pages(start, size, false);
            return (struct range){(uintptr_t)start, (uintptr_t)start + size};
        }
    }
    fatal("out of address space for a goroutine's stack of %zu KiB, with %zu stacks created; try a "
          "smaller stack_size in DUSK_OPTIONS",
          ((size_t)1 << order) / KIB, created_count);
}

/* An emulator may accept all advice, even an invalid value, and apply none. */
static bool advise_guard(void *start, size_t size) {
    static AO_t is_advice_reliable;
    if (!AO_load(&is_advice_reliable) && PRESERVE_ERRNO(madvise(start, size, -1)) == 0)
        return false;
    AO_store(&is_advice_reliable, true);
    return PRESERVE_ERRNO(madvise(start, size, MADV_GUARD_INSTALL)) == 0;
}

/* Kernels before 6.13, and locked memory, have only mprotect, which splits the mapping. */
static void install_guard(void *start, size_t size, size_t stack_index) {
    if (!advise_guard(start, size) && PRESERVE_ERRNO(mprotect(start, size, PROT_NONE)) != 0)
        fatal("cannot guard another goroutine's stack, with %zu stacks created; raise "
              "vm.max_map_count, or use Linux 6.13 or later",
              stack_index);
}

static struct stack *create_stack(unsigned order) {
    struct range *unused = &pools[order].unused;
    spin_lock(&lock);
    size_t index = created_count;
    size_t guard_bytes = index < wide_guard_count ? WIDE_GUARD_BYTES : NARROW_GUARD_BYTES;
    size_t stack_bytes = signal_reserve_bytes + ((size_t)1 << order);
    /* With an odd number of pages in a slot, consecutive stack tops use every set of the TLB. */
    guard_bytes += ~(guard_bytes + stack_bytes) & os_get_page_size();
    size_t slot_bytes = guard_bytes + stack_bytes;
    if (unused->high - unused->low < slot_bytes)
        *unused = map_chunk(slot_bytes, order);
    uintptr_t start = unused->low;
    unused->low += slot_bytes;
    created_count++;
    spin_unlock(&lock);

    struct stack *stack = metadata_alloc(sizeof *stack);
    if (!stack)
        fatal("out of memory for the descriptor of a goroutine's stack");
    install_guard((void *)start, guard_bytes, index);
    stack->range = (struct range){start + guard_bytes,
                                  start + slot_bytes - index % CACHE_COLOR_COUNT * CACHE_LINE_SIZE};
    stack->guard_bytes = (unsigned)guard_bytes;
    stack->order = order;
    sanitizer_stack_init_fiber(&stack->sanitizer_state, stack->range);
    return stack;
}

static void push_stack(struct stack **list, struct stack *stack) {
    stack->next = *list;
    *list = stack;
}

static struct stack *pop_stack(struct stack **list) {
    struct stack *stack = *list;
    if (stack)
        *list = stack->next;
    return stack;
}

static struct stack *pop_resident(struct size_pool *pool) {
    pool->resident_count -= pool->resident != nullptr;
    pool->min_resident_count = min_size(pool->min_resident_count, pool->resident_count);
    pool->surplus_count = min_size(pool->surplus_count, pool->resident_count);
    return pop_stack(&pool->resident);
}

static void push_resident(struct stack *stack) {
    push_stack(&pools[stack->order].resident, stack);
    pools[stack->order].resident_count++;
}

struct stack *stack_pool_alloc(unsigned order) {
    struct size_pool *pool = &pools[order];
    spin_lock(&lock);
    struct stack *stack = pool->resident ? pop_resident(pool) : pop_stack(&pool->released);
    spin_unlock(&lock);
    return stack ? stack : create_stack(order);
}

void stack_pool_free(struct stack *stack) {
    spin_lock(&lock);
    push_resident(stack);
    spin_unlock(&lock);
}

void stack_cache_refill(struct stack_cache *cache) {
    struct size_pool *pool = &pools[stack_default_order];
    spin_lock(&lock);
    for (; pool->resident && cache->count < STACK_CACHE_CAPACITY / 2; cache->count++)
        push_stack(&cache->first, pop_resident(pool));
    spin_unlock(&lock);
    if (!cache->first) {
        push_stack(&cache->first, stack_pool_alloc(stack_default_order));
        cache->count++;
    }
}

void stack_cache_spill(struct stack_cache *cache) {
    spin_lock(&lock);
    for (; cache->count > STACK_CACHE_CAPACITY / 2; cache->count--)
        push_resident(pop_stack(&cache->first));
    spin_unlock(&lock);
}

void stack_pool_age(void) {
    spin_lock(&lock);
    for (struct size_pool *pool = pools; pool < pools + COUNT_OF(pools); pool++) {
        pool->surplus_count = pool->min_resident_count;
        pool->min_resident_count = pool->resident_count;
    }
    spin_unlock(&lock);
}

bool stack_pool_release_one(void) {
    struct stack *stack = nullptr;
    spin_lock(&lock);
    for (struct size_pool *pool = pools; !stack && pool < pools + COUNT_OF(pools); pool++) {
        if (pool->surplus_count) {
            pool->surplus_count--;
            pool->min_resident_count = saturating_sub(pool->min_resident_count, 1);
            stack = pop_resident(pool);
        }
    }
    spin_unlock(&lock);
    if (!stack)
        return false;
    os_release_pages((void *)stack->range.low, signal_reserve_bytes + ((size_t)1 << stack->order));
    spin_lock(&lock);
    push_stack(&pools[stack->order].released, stack);
    spin_unlock(&lock);
    return true;
}
