/* Each sweep visits every goroutine. One that has stayed parked from one sweep to the next, and
 * uses under a quarter of its stack's resident pages, loses those below its stack pointer.
 *
 * It must not run meanwhile, and resuming has no barrier, so sysmon supplies that for both:
 *
 *   the worker:  clears `stack_pointer`, then waits while `is_shrinking` is set;
 *   sysmon:      sets `is_shrinking`, calls membarrier, then reads `stack_pointer`.
 *
 * If sysmon reads a pointer, the goroutine is saved there, and the worker that resumes it next sees
 * `is_shrinking`. `idle_age` is only a hint, which both sides write. */
#include "runtime/sched/stack/shrink.h"

#include "runtime/sched/monitor/preempt.h"

constexpr uint64_t SWEEP_PERIOD_NS = 500 * MILLISECOND;
constexpr uint64_t STEP_BUDGET_NS = 200 * MICROSECOND;

/* A goroutine that parks during one sweep is marked by the second and examined by the third. */
constexpr unsigned MAX_IDLE_SWEEP_COUNT = 3;

/* The values of `idle_age`. */
enum { JUST_PARKED, SEEN_PARKED, EXAMINED };

/* sysmon's. */
static struct {
    bool is_active;
    size_t kind; /* of slab */
    struct slab *slab;
    size_t index;
    uint64_t start_ns;
    size_t switch_count;
    unsigned idle_sweep_count; /* since a goroutine last ran */
} sweep;

static struct range get_unused_range(struct range stack, uintptr_t stack_pointer) {
    return (struct range){stack.low, align_down(stack_pointer, os_get_page_size())};
}

static bool exceeds_resident_bytes(struct range range, size_t threshold_bytes) {
    size_t resident_bytes = 0;
    while (range.high > range.low && resident_bytes <= threshold_bytes) {
        size_t size = min_size(range.high - range.low, OS_MINCORE_MAX_BYTES);
        range.high -= size;
        resident_bytes += os_count_resident_bytes(range.high, size);
    }
    return resident_bytes > threshold_bytes;
}

/* The goroutine may be running, so what is read here only decides whether to try. */
static bool is_oversized(const struct goroutine *goroutine) {
    uintptr_t stack_pointer = goroutine->stack_pointer;
    struct range stack = goroutine->stack_range;
    struct range unused = get_unused_range(stack, stack_pointer);
    size_t used = align_up(stack.high - unused.high, os_get_page_size());
    return range_contains(stack, stack_pointer) && exceeds_resident_bytes(unused, 3 * used);
}

static void shrink_stack(struct goroutine *goroutine) {
    goroutine->is_shrinking = true;
    preempt_barrier();
    /* Acquire: the range is that of this stack. Pairs with the switch that saved it. */
    uintptr_t stack_pointer = AO_load_acquire(&goroutine->stack_pointer);
    if (stack_pointer) {
        struct range unused = get_unused_range(goroutine->stack_range, stack_pointer);
        os_release_pages((void *)unused.low, unused.high - unused.low);
    }
    /* Release: the pages have been released. Pairs with wait_while_shrinking. */
    AO_char_store_release(&goroutine->is_shrinking, false);
}

/* Returns whether it made a system call. */
static bool examine_goroutine(struct goroutine *goroutine) {
    uint8_t idle_age = goroutine->idle_age;
    if (!goroutine->stack_pointer || idle_age == EXAMINED)
        return false;
    goroutine->idle_age = idle_age + 1;
    if (idle_age == SEEN_PARKED && is_oversized(goroutine))
        shrink_stack(goroutine);
    return idle_age == SEEN_PARKED;
}

/* Returns false at the end of the sweep. */
static bool advance_sweep(void) {
    if (!sweep.slab) {
        if (sweep.kind == COUNT_OF(goroutine_slabs))
            return stack_pool_release_one();
        sweep.slab = AO_ptr_load_acquire(&goroutine_slabs[sweep.kind++]);
        return true;
    }
    while (sweep.index < slab_get_extent(sweep.slab))
        if (examine_goroutine(&sweep.slab->goroutines[sweep.index++]))
            return true;
    slab_age(sweep.slab);
    sweep.slab = sweep.slab->next;
    sweep.index = 0;
    return true;
}

bool shrink_step(uint64_t now_ns) {
    if (!sweep.is_active && now_ns - sweep.start_ns >= SWEEP_PERIOD_NS) {
        size_t switch_count = processors_sum_switch_counts();
        sweep.idle_sweep_count =
            switch_count == sweep.switch_count ? sweep.idle_sweep_count + 1 : 0;
        sweep.switch_count = switch_count;
        sweep.start_ns = now_ns;
        sweep.kind = 0;
        sweep.is_active = sweep.idle_sweep_count < MAX_IDLE_SWEEP_COUNT;
        stack_pool_age();
    }
    while (sweep.is_active && os_now_ns() - now_ns < STEP_BUDGET_NS)
        sweep.is_active = advance_sweep();
    return sweep.is_active;
}
