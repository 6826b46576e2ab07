#include "gc/threads/stack_bounds.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "base/os.h"
#include "base/sanitizers.h"

void *asan_get_fake_stack(void) SANITIZER_FUNCTION(__asan_get_current_fake_stack);

void *stack_get_fake(void) {
    return asan_get_fake_stack ? asan_get_fake_stack() : nullptr;
}

bool stack_query_libc(struct range *stack) {
    pthread_attr_t attributes;
    if (PRESERVE_ERRNO(pthread_getattr_np(pthread_self(), &attributes)) != 0)
        return false;
    void *low = nullptr;
    size_t size = 0;
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    *stack = (struct range){(uintptr_t)low, (uintptr_t)low + size};
    return true;
}

struct range stack_query_signal_stack(void) {
    stack_t stack = {};
    OS_SYSCALL(SYS_sigaltstack, nullptr, &stack);
    return (struct range){(uintptr_t)stack.ss_sp, (uintptr_t)stack.ss_sp + stack.ss_size};
}

/* The kernel puts these random bytes above argv and environ, which may hold pointers too. */
static uintptr_t get_main_top(void) {
    return align_down(getauxval(AT_RANDOM), WORD_SIZE);
}

/* The kernel keeps a gap under that stack, so all that is mapped from `address` up is part of it.
 */
bool stack_is_on_main(uintptr_t address) {
    uintptr_t top = get_main_top();
    return address < align_up(top, os_get_page_size()) &&
           (address >= top || os_is_mapped(address, top - address));
}

void stack_follow_main_growth(struct range *stack) {
    for (size_t step = MIB; step >= OS_PAGE_SIZE; step /= 16)
        while (os_is_mapped(stack->low - step, step))
            stack->low -= step;
}

struct range stack_get_main(void) {
    struct range stack = {align_down(get_main_top(), OS_PAGE_SIZE), get_main_top()};
    stack_follow_main_growth(&stack);
    return stack;
}
