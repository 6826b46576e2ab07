/* An object whose only pointer is in a register that no call preserves. */
#include "../threads/holder.h"

#ifdef __x86_64__

/* The pointer is complemented in memory, and `load` puts it in the register from rax. */
#define HOLD_IN_REGISTER(load, hidden_address)                  \
    __asm__ volatile("mov %1, %%rax\n"                          \
                     "not %%rax\n" load "\n"                    \
                     "xor %%eax, %%eax\n"                       \
                     "movl %2, %0\n"                            \
                     "1: pause\n"                               \
                     "cmpl %2, %0\n"                            \
                     "je 1b\n"                                  \
                     : "+m"(holder_stage)                       \
                     : "r"(hidden_address), "i"(HOLDER_HOLDING) \
                     : "rax", "cc")

static void *hold_in_mask_register(void *hidden_address) {
    HOLD_IN_REGISTER("kmovq %%rax, %%k5", hidden_address);
    holder_stage = HOLDER_DONE;
    return nullptr;
}

static void *hold_in_mmx_register(void *hidden_address) {
    HOLD_IN_REGISTER("movq %%rax, %%mm3", hidden_address);
    __asm__ volatile("emms");
    holder_stage = HOLDER_DONE;
    return nullptr;
}

static void drop_object(void) {
    holder_take_object(0);
}

static void check_register(void *(*holder)(void *)) {
    watch object = holder_make_object(0);
    pthread_t thread = start_thread(holder, (void *)watch_hidden(object));
    spin_until_at_least(&holder_stage, HOLDER_HOLDING);
    call_and_scrub(drop_object);
    holder_check(object);
    join_thread(thread);
    REQUIRE_FREED(object);
}

CASE(mmx_and_mask_registers_are_roots) {
    check_register(hold_in_mmx_register);
    if (__builtin_cpu_supports("avx512bw"))
        check_register(hold_in_mask_register);
}

#endif
