#include "runtime/sched/stack/sanitizers.h"

#include "gc/threads/thread.h"
#include "gc/threads/thread_sanitizer.h"

void asan_begin_switch(void **fake_stack, const void *low, size_t size)
    SANITIZER_FUNCTION(__sanitizer_start_switch_fiber);
void asan_end_switch(void *fake_stack, const void **old_low, size_t *old_size)
    SANITIZER_FUNCTION(__sanitizer_finish_switch_fiber);
void asan_unpoison_stack(void) SANITIZER_FUNCTION(__asan_handle_no_return);
void *asan_get_fake_stack(void) SANITIZER_FUNCTION(__asan_get_current_fake_stack);
void *asan_find_real_frame(void *fake_stack, void *address, void **low, void **high)
    SANITIZER_FUNCTION(__asan_addr_is_in_fake_stack);
void *tsan_current_fiber(void) SANITIZER_FUNCTION(__tsan_get_current_fiber);
void *tsan_new_fiber(unsigned flags) SANITIZER_FUNCTION(__tsan_create_fiber);
void tsan_switch(void *fiber, unsigned flags) SANITIZER_FUNCTION(__tsan_switch_to_fiber);

void sanitizer_stack_init_thread(struct sanitizer_stack *stack) {
    thread_note_running();
    if (tsan_current_fiber)
        stack->fiber = tsan_current_fiber();
}

void sanitizer_stack_init_fiber(struct sanitizer_stack *stack, struct range range) {
    sanitizer_add_stack(range.low, range.high - range.low);
    if (tsan_new_fiber)
        stack->fiber = tsan_new_fiber(0);
}

void sanitizer_stack_begin_unwind(void) {
    if (asan_unpoison_stack)
        asan_unpoison_stack();
}

/* A fake frame records the frame pointer of the function that allocated it, which is two words
 * below its caller's stack pointer. */
uintptr_t sanitizer_stack_get_frame_address(void *variable) {
    void *real_frame = asan_find_real_frame
                           ? asan_find_real_frame(asan_get_fake_stack(), variable, nullptr, nullptr)
                           : nullptr;
    return real_frame ? (uintptr_t)real_frame + 2 * WORD_SIZE : (uintptr_t)variable;
}

/* A switch orders the two goroutines for ThreadSanitizer, as it does in hardware. */
void sanitizer_stack_begin_switch(struct sanitizer_stack *from, const struct sanitizer_stack *to,
                                  struct range range) {
    if (asan_begin_switch)
        asan_begin_switch(&from->fake_stack, (const void *)range.low, range.high - range.low);
    if (tsan_switch)
        tsan_switch(to->fiber, 0);
}

void sanitizer_stack_end_switch(const struct sanitizer_stack *to) {
    if (asan_end_switch)
        asan_end_switch(to->fake_stack, nullptr, nullptr);
}
