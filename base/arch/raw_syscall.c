#include "base/arch/raw_syscall.h"

#include "base/arch/assembly.h"

/* clang-format off */
#ifdef __x86_64__
__asm__(ASM_BEGIN(raw_syscall)
        "mov %rdi, %rax\n"
        "mov %rsi, %r11\n"
        "mov (%r11), %rdi\n"
        "mov 8(%r11), %rsi\n"
        "mov 16(%r11), %rdx\n"
        "mov 24(%r11), %r10\n"
        "mov 32(%r11), %r8\n"
        "mov 40(%r11), %r9\n"
        "syscall\n"
        "ret\n"
        ASM_END(raw_syscall));
#else
__asm__(ASM_BEGIN(raw_syscall)
        "mov x8, x0\n"
        "ldp x4, x5, [x1, 32]\n"
        "ldp x2, x3, [x1, 16]\n"
        "ldp x0, x1, [x1]\n"
        "svc 0\n"
        "ret\n"
        ASM_END(raw_syscall));
#endif
/* clang-format on */
