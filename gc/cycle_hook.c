#include "gc/cycle_hook.h"

#include <errno.h>

#include "gc/threads/thread.h"

static void (*cycle_hook)(enum dusk_cycle_event event, uint64_t cycle_number);
static const struct goroutine_pinning *goroutine_pinning;

void cycle_hook_set_pinning(const struct goroutine_pinning *pinning) {
    AO_ptr_store_release(&goroutine_pinning, pinning);
}

void dusk_set_cycle_hook(void (*hook)(enum dusk_cycle_event event, uint64_t cycle)) {
    AO_ptr_store_release(&cycle_hook, hook);
}

/* The caller may be an allocation that succeeds, which must not change errno. */
void cycle_hook_call(enum dusk_cycle_event event, uint64_t cycle_number) {
    auto hook = AO_ptr_load_acquire(&cycle_hook);
    if (!hook)
        return;
    int saved_errno = errno;
    uintptr_t entry_stack_pointer = thread_self->entry_stack_pointer;
    const struct goroutine_pinning *pinning = AO_ptr_load_acquire(&goroutine_pinning);
    if (pinning)
        pinning->pin();
    hook(event, cycle_number);
    if (pinning)
        pinning->unpin();
    thread_restore_entry(entry_stack_pointer);
    errno = saved_errno;
}
