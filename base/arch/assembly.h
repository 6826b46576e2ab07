/* For functions in top-level assembly. */
#pragma once

#define ASM_BEGIN_EXPORTED(symbol)                                         \
    ".pushsection .text\n.globl " symbol "\n.type " symbol ", %function\n" \
    ".p2align 4\n" symbol ":\n.cfi_startproc\n"
#define ASM_END_EXPORTED(symbol) ".cfi_endproc\n.size " symbol ", . - " symbol "\n.popsection\n"
#define ASM_BEGIN(name) ".hidden " #name "\n" ASM_BEGIN_EXPORTED(#name)
#define ASM_END(name) ASM_END_EXPORTED(#name)

/* ASM_SAVE pushes the registers that a call preserves, with no gap between them, and ASM_RESTORE
 * pops them.
 *
 * ASM_FORWARD(prepare) is the body of a wrapper that must leave no frame of its own, for a function
 * that returns twice or is variadic. It calls `prepare` with the wrapper's arguments, restores the
 * integer ones, and jumps to the address that `prepare` returned. */
/* clang-format off */
#ifdef __x86_64__

#define ASM_PUSH(name) "push %" #name "\n.cfi_adjust_cfa_offset 8\n.cfi_rel_offset %" #name ", 0\n"
#define ASM_POP(name) "pop %" #name "\n.cfi_adjust_cfa_offset -8\n.cfi_restore %" #name "\n"
#define ASM_SAVE ASM_PUSH(rbp) ASM_PUSH(rbx) ASM_PUSH(r12) ASM_PUSH(r13) ASM_PUSH(r14) ASM_PUSH(r15)
#define ASM_RESTORE ASM_POP(r15) ASM_POP(r14) ASM_POP(r13) ASM_POP(r12) ASM_POP(rbx) ASM_POP(rbp)
#define ASM_FORWARD(prepare) \
    ASM_PUSH(rax) ASM_PUSH(rdi) ASM_PUSH(rsi) ASM_PUSH(rdx) ASM_PUSH(rcx) ASM_PUSH(r8) ASM_PUSH(r9) \
    "call " #prepare "\nmov %rax, %r11\n" \
    ASM_POP(r9) ASM_POP(r8) ASM_POP(rcx) ASM_POP(rdx) ASM_POP(rsi) ASM_POP(rdi) ASM_POP(rax) \
    "jmp *%r11\n"

#else

/* A compiler may keep a pointer in d8 to d15 too. */
#define ASM_PAIRS(step) \
    step(x29, x30, 0) step(x19, x20, 16) step(x21, x22, 32) step(x23, x24, 48) step(x25, x26, 64) \
    step(x27, x28, 80) step(d8, d9, 96) step(d10, d11, 112) step(d12, d13, 128) step(d14, d15, 144)
#define ASM_STORE(a, b, at) \
    "stp " #a ", " #b ", [sp, " #at "]\n" \
    ".cfi_rel_offset " #a ", " #at "\n.cfi_rel_offset " #b ", " #at " + 8\n"
#define ASM_LOAD(a, b, at) \
    "ldp " #a ", " #b ", [sp, " #at "]\n.cfi_restore " #a "\n.cfi_restore " #b "\n"
#define ASM_SAVE "sub sp, sp, 160\n.cfi_adjust_cfa_offset 160\n" ASM_PAIRS(ASM_STORE)
#define ASM_RESTORE ASM_PAIRS(ASM_LOAD) "add sp, sp, 160\n.cfi_adjust_cfa_offset -160\n"
#define ASM_ARGUMENT_PAIRS(step) \
    step(x29, x30, 0) step(x0, x1, 16) step(x2, x3, 32) step(x4, x5, 48) step(x6, x7, 64)
#define ASM_FORWARD(prepare) \
    "sub sp, sp, 80\n.cfi_adjust_cfa_offset 80\n" ASM_ARGUMENT_PAIRS(ASM_STORE) \
    "bl " #prepare "\nmov x16, x0\n" \
    ASM_ARGUMENT_PAIRS(ASM_LOAD) "add sp, sp, 80\n.cfi_adjust_cfa_offset -80\nbr x16\n"

#endif
/* clang-format on */
