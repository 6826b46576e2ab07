/* libc's calls after which a thread's stack is used in an unusual way. Their wrappers leave no
 * frame, since vfork returns twice and the others are variadic. */
#include <sched.h>
#include <ucontext.h>

#include "base/arch/assembly.h"
#include "base/interpose.h"
#include "gc/threads/blocking_region.h"
#include "gc/threads/nested_stacks.h"

#define FORWARDING_WRAPPER(name, prepare)                               \
    __asm__(ASM_BEGIN_EXPORTED(WRAPPER_NAME(name)) ASM_FORWARD(prepare) \
                ASM_END_EXPORTED(WRAPPER_NAME(name)))

DECLARE_ORIGINAL(vfork, nullptr);

[[gnu::used]] static void *prepare_vfork(void) {
    blocking_region_expect_child(true);
    return ORIGINAL_ADDRESS(vfork);
}

FORWARDING_WRAPPER(vfork, prepare_vfork);

DECLARE_ORIGINAL(clone, nullptr);

[[gnu::used]] static void *prepare_clone(void *, void *, int flags) {
    if (flags & CLONE_VM && !(flags & CLONE_SETTLS))
        blocking_region_expect_child(flags & CLONE_VFORK);
    return ORIGINAL_ADDRESS(clone);
}

FORWARDING_WRAPPER(clone, prepare_clone);

/* musl has no makecontext. */
#ifdef __GLIBC__

DECLARE_ORIGINAL(makecontext, nullptr);

[[gnu::used]] static void *prepare_makecontext(const ucontext_t *context) {
    uintptr_t low = (uintptr_t)context->uc_stack.ss_sp;
    struct thread *self = thread_self && thread_self->is_attached ? thread_self : thread_attach();
    nested_stacks_add(self, (struct range){low, low + context->uc_stack.ss_size});
    return ORIGINAL_ADDRESS(makecontext);
}

FORWARDING_WRAPPER(makecontext, prepare_makecontext);

#endif
