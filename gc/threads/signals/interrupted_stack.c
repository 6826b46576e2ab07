/* Once the thread has left its signal stack, the kernel puts the next frame at the top of that,
 * over this signal's. So the used part is copied to the interrupted stack, the handler gets the
 * copy, and the copy is moved back before the return. All signals are masked during both moves. */
#include "gc/threads/signals/interrupted_stack.h"

#include <alloca.h>

#include "base/arch/context.h"
#include "base/libc.h"

/* Covers the frames of call_below and context_call_on_stack. */
constexpr size_t FRAME_MARGIN_BYTES = 256;

/* Of the floating-point state in a signal frame. */
constexpr size_t FRAME_ALIGNMENT = 64;

struct handler_call {
    signal_handler *handler;
    int signal;
    siginfo_t *information;
    ucontext_t *context;
    uint64_t signal_mask;
    struct range used; /* of the signal stack */
};

static void relocate_context([[maybe_unused]] ucontext_t *context,
                             [[maybe_unused]] uintptr_t offset) {
#ifdef __x86_64__
    if (context->uc_mcontext.fpregs)
        context->uc_mcontext.fpregs = (fpregset_t)((uintptr_t)context->uc_mcontext.fpregs + offset);
#endif
}

static void call_with_copy(void *argument) {
    struct handler_call call = *(const struct handler_call *)argument;
    size_t size = call.used.high - call.used.low;
    uintptr_t buffer = (uintptr_t)alloca(size + FRAME_ALIGNMENT);
    uintptr_t offset = align_up(buffer - call.used.low, FRAME_ALIGNMENT);
    void *copy = memcpy((void *)(call.used.low + offset), (const void *)call.used.low, size);
    ucontext_t *context = (ucontext_t *)((uintptr_t)call.context + offset);
    relocate_context(context, offset);
    os_mask_signals(SIG_SETMASK, call.signal_mask);
    call.handler(call.signal, (siginfo_t *)((uintptr_t)call.information + offset), context);
    os_mask_signals(SIG_BLOCK, UINT64_MAX);
    relocate_context(context, -offset);
    memcpy((void *)call.used.low, copy, size);
}

static NOINLINE void call_below(struct handler_call *call, uintptr_t stack_pointer) {
    call->used.low =
        max_size(call->used.low, (uintptr_t)__builtin_frame_address(0) - FRAME_MARGIN_BYTES);
    context_call_on_stack(call, call_with_copy,
                          align_down(stack_pointer - RED_ZONE, FRAME_ALIGNMENT));
}

void interrupted_stack_call(signal_handler *handler, int signal, siginfo_t *information,
                            void *context) {
    const stack_t *stack = &((const ucontext_t *)context)->uc_stack;
    struct range signal_stack = {(uintptr_t)stack->ss_sp, (uintptr_t)stack->ss_sp + stack->ss_size};
    uintptr_t stack_pointer = context_get_stack_pointer(context);
    if (!range_contains(signal_stack, (uintptr_t)context) ||
        range_contains(signal_stack, stack_pointer) ||
        !range_contains(signal_stack, (uintptr_t)__builtin_frame_address(0))) {
        handler(signal, information, context);
        return;
    }
    uint64_t signal_mask = os_mask_signals(SIG_BLOCK, UINT64_MAX);
    call_below(
        &(struct handler_call){handler, signal, information, context, signal_mask, signal_stack},
        stack_pointer);
    os_mask_signals(SIG_SETMASK, signal_mask);
}
