#include "gc/roots/stacks.h"

#include "base/sanitizers.h"
#include "gc/roots/foreign_memory.h"
#include "gc/roots/registered_roots.h"
#include "gc/threads/stack_bounds.h"

void *asan_find_fake_frame(void *fake_stack, void *address, void **low, void **high)
    SANITIZER_FUNCTION(__asan_addr_is_in_fake_stack);

static constexpr size_t MAX_GUARD_BYTES = MIB;

/* The stopper's: the arguments of the range visitors below. */
static struct {
    uintptr_t position;    /* of a thread that may be on a signal stack */
    uintptr_t interrupted; /* the stack pointer that its handler interrupted, or 0 */
    void *fake_stack;
    range_visitor *visit;
} current;

static bool is_stopped(const struct thread *thread) {
    return thread->state == THREAD_STOPPED;
}

bool stack_is_readable(const struct thread *thread) {
    return thread == thread_self ? thread->role != ROLE_WORKER
                                 : is_stopped(thread) || thread->state == THREAD_HELD;
}

uintptr_t stack_get_position(const struct thread *thread) {
    if (thread == thread_self)
        return thread->entry_stack_pointer;
    return is_stopped(thread) ? context_get_stack_pointer(thread->signal_context)
                              : thread->blocked_stack_pointer;
}

static bool is_on_own_stack(const struct thread *thread, uintptr_t address) {
    return range_contains(thread->stack, address) ||
           range_contains(thread->goroutine_stack, address);
}

/* For a thread that has not attached. libc puts the control block of each thread that it starts at
 * the top of its stack. A thread from a raw clone has none, and its stack is foreign. */
static void estimate_own_stack(struct thread *thread) {
    if (thread->id == getpid()) {
        thread->is_main = true;
        thread->stack = stack_get_main();
    } else if (thread->control_block) {
        struct range extent = foreign_memory_find_extent(thread->control_block, EXTENT_DOWNWARD);
        if (extent.low < thread->control_block)
            thread->stack = (struct range){extent.low, thread->control_block};
    }
}

/* Under a handler that caught an overflow, the stack pointer may be in a guard, with the stack just
 * above it. */
static struct range find_foreign_stack(uintptr_t position) {
    uintptr_t address = position;
    while (address - position < MAX_GUARD_BYTES && !memory_is_readable(address))
        address = align_up(address + 1, OS_PAGE_SIZE);
    return (struct range){position - RED_ZONE,
                          foreign_memory_find_extent(address, EXTENT_UPWARD).high};
}

/* A client leaves its own stack's top in place when it does not know of a switch. */
static uintptr_t get_client_top(const struct thread *thread) {
    uintptr_t top = thread->client_stack_top ? (uintptr_t)*thread->client_stack_top : 0;
    bool is_own =
        range_contains(thread->stack, top - 1) || (thread->is_main && stack_is_on_main(top - 1));
    return top && !is_own ? top : 0;
}

static struct range find_client_stack(const struct thread *thread, uintptr_t position) {
    uintptr_t top = get_client_top(thread);
    bool is_on_it = top >= position && os_is_mapped(position, top - position);
    return is_on_it ? (struct range){position - RED_ZONE, top + 1} : (struct range){};
}

/* The frame of the handler that switched to a signal stack records both that stack and the
 * interrupted stack pointer, even under SS_AUTODISARM. */
static void note_if_switching_frame(const ucontext_t *context) {
    uintptr_t low = (uintptr_t)context->uc_stack.ss_sp;
    struct range signal_stack = {low, low + context->uc_stack.ss_size};
    uintptr_t interrupted = context_get_stack_pointer(context);
    if (range_contains(signal_stack, current.position) &&
        !range_contains(signal_stack, interrupted))
        current.interrupted = interrupted;
}

static void search_switching_frames(struct range words) {
    context_for_each_signal_frame(words, note_if_switching_frame);
}

/* That frame is at the top of the signal stack, above any stale one. */
static void find_interrupted_stack(struct thread *thread, struct range handler_frames) {
    current.position = stack_get_position(thread);
    current.interrupted = 0;
    foreign_memory_visit(handler_frames, search_switching_frames);
    uintptr_t interrupted = current.interrupted;
    if (thread->is_main)
        stack_follow_main_growth(&thread->stack);
    if (interrupted && (!is_on_own_stack(thread, interrupted) ||
                        range_contains(thread->nested_stacks, interrupted)))
        thread->interrupted_stack = find_foreign_stack(interrupted);
}

bool stack_prepare(struct thread *thread) {
    if (!foreign_memory_prepare())
        return false;
    uintptr_t position = stack_get_position(thread);
    if (thread == thread_self && !is_on_own_stack(thread, position))
        thread->signal_stack = stack_query_signal_stack();
    if (!thread->stack.high)
        estimate_own_stack(thread);
    thread->client_stack = thread->foreign_stack = thread->interrupted_stack = (struct range){};
    thread->fiber_stack = registered_stacks_find(position);
    /* If the stack is read in full, the frames under a nested stack may have grown it. */
    if (thread->is_main &&
        (thread->fiber_stack.high || !is_on_own_stack(thread, position - RED_ZONE) ||
         range_contains(thread->nested_stacks, position)))
        stack_follow_main_growth(&thread->stack);
    if (thread->fiber_stack.high)
        return true;
    if (range_contains(thread->signal_stack, position)) {
        find_interrupted_stack(thread, (struct range){position, thread->signal_stack.high});
    } else if (range_contains(thread->nested_stacks, position)) {
        find_interrupted_stack(thread, (struct range){position, thread->nested_stacks.high});
    } else if (!is_on_own_stack(thread, position)) {
        thread->client_stack = find_client_stack(thread, position);
        if (!thread->client_stack.high) {
            thread->foreign_stack = find_foreign_stack(position);
            find_interrupted_stack(thread, thread->foreign_stack);
        }
    }
    return thread->stack.high || !thread->control_block;
}

static bool is_any_thread_running_in(struct range fiber_stack) {
    FOR_EACH_THREAD(thread) {
        if (stack_is_readable(thread) && thread->fiber_stack.low == fiber_stack.low)
            return true;
    }
    return false;
}

/* A handler on the signal stack has the interrupted stack pointer somewhere among its words. The
 * lowest word that points into `stack` is at or under it. Returns 0 if none does. */
static uintptr_t find_lowest_pointer(struct range stack, struct range words) {
    uintptr_t lowest = stack.high;
    for (uintptr_t address = align_up(words.low, WORD_SIZE); address + WORD_SIZE <= words.high;
         address += WORD_SIZE) {
        uintptr_t word = *(const uintptr_t *)address;
        if (range_contains(stack, word))
            lowest = min_size(lowest, word);
    }
    return lowest < stack.high ? lowest : 0;
}

void stack_visit_fake_frames(void *fake_stack, struct range used, void (*visit)(struct range)) {
    for (uintptr_t address = align_up(used.low, WORD_SIZE); address + WORD_SIZE <= used.high;
         address += WORD_SIZE) {
        void *low = nullptr;
        void *high = nullptr;
        if (asan_find_fake_frame(fake_stack, *(void **)address, &low, &high))
            visit((struct range){(uintptr_t)low, (uintptr_t)high});
    }
}

/* A coroutine's fake frames are on the fake stack of whichever thread ran it. */
static void visit_parked_words(struct range words) {
    current.visit(words);
    FOR_EACH_THREAD(thread) {
        if (thread->fake_stack)
            stack_visit_fake_frames(thread->fake_stack, words, current.visit);
    }
}

void stack_visit_parked(void (*visit)(struct range)) {
    current.visit = visit;
    registered_stacks_visit(sanitizer_has_asan() ? visit_parked_words : visit,
                            is_any_thread_running_in);
}

static void visit_words(struct range words) {
    current.visit(words);
    if (current.fake_stack)
        stack_visit_fake_frames(current.fake_stack, words, current.visit);
}

/* With a `position` of 0, all of the stack. A local array or a thread-local may have a guard page.
 */
static void visit_stack_from(struct range stack, uintptr_t position) {
    if (position)
        memory_visit_block((struct range){max_size(position, stack.low), stack.high}, visit_words);
    else if (stack.high)
        foreign_memory_visit(stack, visit_words);
}

/* The stack pointer is a root too, since a foreign stack may be a collected object. */
static void visit_foreign_stack(const struct range *stack) {
    if (!stack->high)
        return;
    foreign_memory_visit(*stack, visit_words);
    uintptr_t position = stack->low + RED_ZONE;
    current.visit((struct range){(uintptr_t)&position, (uintptr_t)(&position + 1)});
}

static void visit_registers(const struct thread *thread) {
    const ucontext_t *context = thread->signal_context;
    context_visit_registers(context, visit_words);
    if (!sanitizer_has_valgrind())
        return;
    /* Valgrind leaves the vector registers out of the context, and keeps them above it. */
    uintptr_t position = stack_get_position(thread);
    bool has_switched = range_contains(thread->signal_stack, (uintptr_t)context) &&
                        !range_contains(thread->signal_stack, position);
    visit_words(
        (struct range){(uintptr_t)context, has_switched ? thread->signal_stack.high : position});
}

/* Visits the frames on the signal stack, and returns where the handler left `stack`, or 0. */
static uintptr_t visit_signal_stack(const struct thread *thread, struct range stack,
                                    uintptr_t low) {
    struct range frames = {max_size(low, thread->signal_stack.low), thread->signal_stack.high};
    visit_stack_from(frames, low);
    uintptr_t interrupted = saturating_sub(find_lowest_pointer(stack, frames), RED_ZONE);
    /* The signal stack may be a former one, whose addresses on this stack are in use again. */
    return range_contains(stack, stack_get_position(thread)) ? min_size(low, interrupted)
                                                             : interrupted;
}

void stack_visit(const struct thread *thread, void (*visit)(struct range)) {
    current.visit = visit;
    current.fake_stack = thread->fake_stack;
    uintptr_t position = stack_get_position(thread);
    uintptr_t low = position;
    if (is_stopped(thread)) {
        low -= RED_ZONE;
        visit_registers(thread);
    }
    struct range stack = thread->goroutine_stack.high ? thread->goroutine_stack : thread->stack;
    uintptr_t switched = AO_load(&thread->switched_stack_pointer);
    /* The own stack comes last among these, since any of the others may be an array on it. */
    if (thread->fiber_stack.high) {
        visit_stack_from(thread->fiber_stack, low);
        low = switched;
    } else if (range_contains(thread->signal_stack, position)) {
        low = visit_signal_stack(thread, stack, low);
        if (thread->interrupted_stack.high || registered_stacks_exist())
            low = min_size(low, switched);
    } else if (thread->client_stack.high) {
        stack = thread->client_stack; /* the client reports its other stacks itself */
    } else if (thread->foreign_stack.high) {
        visit_foreign_stack(&thread->foreign_stack);
        low = switched;
    } else if (range_contains(thread->nested_stacks, position)) {
        low = 0;
    } else {
        CHECK(range_contains(stack, position), "a thread is off the stack of its goroutine");
    }
    visit_foreign_stack(&thread->interrupted_stack);
    visit_stack_from(stack, low);
    if (thread->goroutine_stack.high)
        visit_stack_from(thread->stack, thread->system_stack_pointer);
}
