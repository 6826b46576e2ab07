#include "base/arch/context.h"

#include "base/arch/assembly.h"

/* The code of context_call leaves the fourth argument's register alone. */
#define ASM_CONTEXT_CALL_ALIAS \
    ".globl context_call_with\n.hidden context_call_with\ncontext_call_with:\n"

#ifdef __x86_64__

#include <cpuid.h>

/* clang-format off */
__asm__(ASM_BEGIN(context_call)
        ASM_CONTEXT_CALL_ALIAS
        ASM_SAVE
        "push $0\n"
        ".cfi_adjust_cfa_offset 8\n"
        "mov %rdx, %rax\n"
        "mov %rsp, %rdx\n"
        "call *%rax\n"
        "add $8, %rsp\n"
        ".cfi_adjust_cfa_offset -8\n"
        ASM_RESTORE
        "ret\n"
        ASM_END(context_call));

__asm__(ASM_BEGIN(context_call_on_stack)
        ASM_PUSH(rbp)
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "and $-16, %rdx\n"
        "mov %rbp, -8(%rdx)\n"
        "lea -16(%rdx), %rsp\n"
        "call *%rsi\n"
        "mov %rbp, %rsp\n"
        ".cfi_def_cfa_register %rsp\n"
        ASM_POP(rbp)
        "ret\n"
        ASM_END(context_call_on_stack));
/* clang-format on */

/* The parts of the XSAVE area that can hold a pointer: the upper halves of the YMM registers,
 * AVX-512's mask registers, the rest of the ZMM registers, and APX's general registers. */
static struct {
    unsigned bit, offset, size;
} extensions[] = {{.bit = 2}, {.bit = 5}, {.bit = 6}, {.bit = 7}, {.bit = 19}};

enum {
    XSAVE_LEAF = 0xd,
    XSAVE_MAGIC = 0x46505853,
    XSAVE_MAGIC_OFFSET = 464,
    XSAVE_IN_USE_OFFSET = 512
};

/* CPUID traps in a virtual machine, so it is executed once and not in a pause. */
void context_init(void) {
    unsigned unused = 0;
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        __get_cpuid_count(XSAVE_LEAF, extensions[i].bit, &extensions[i].size, &extensions[i].offset,
                          &unused, &unused);
}

static struct range make_range(const void *start, size_t size) {
    return (struct range){(uintptr_t)start, (uintptr_t)start + size};
}

void context_visit_registers(const void *signal_context, void (*visit)(struct range)) {
    const mcontext_t *machine = &((const ucontext_t *)signal_context)->uc_mcontext;
    visit(make_range(machine->gregs, SIGNAL_FRAME_REGISTER_COUNT * WORD_SIZE));
    const char *area = (const char *)machine->fpregs;
    if (!area)
        return;
    visit(make_range(machine->fpregs->_st, sizeof machine->fpregs->_st)); /* MMX */
    visit(make_range(machine->fpregs->_xmm, sizeof machine->fpregs->_xmm));
    if (*(const uint32_t *)(area + XSAVE_MAGIC_OFFSET) != XSAVE_MAGIC)
        return;
    uint64_t in_use = *(const uint64_t *)(area + XSAVE_IN_USE_OFFSET);
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (in_use >> extensions[i].bit & 1)
            visit(make_range(area + extensions[i].offset, extensions[i].size));
}

uintptr_t context_get_stack_pointer(const void *signal_context) {
    return (uintptr_t)((const ucontext_t *)signal_context)->uc_mcontext.gregs[REG_RSP];
}

uintptr_t context_get_program_counter(const void *signal_context) {
    return (uintptr_t)((const ucontext_t *)signal_context)->uc_mcontext.gregs[REG_RIP];
}

#else

/* clang-format off */
__asm__(ASM_BEGIN(context_call)
        ASM_CONTEXT_CALL_ALIAS
        ASM_SAVE
        "mov x29, sp\n"
        "mov x9, x2\n"
        "mov x2, sp\n"
        "blr x9\n"
        ASM_RESTORE
        "ret\n"
        ASM_END(context_call));

__asm__(ASM_BEGIN(context_call_on_stack)
        "sub sp, sp, 16\n"
        ".cfi_adjust_cfa_offset 16\n"
        ASM_STORE(x29, x30, 0)
        "mov x29, sp\n"
        ".cfi_def_cfa_register x29\n"
        "and x2, x2, -16\n"
        "str x29, [x2, -8]\n"
        "sub sp, x2, 16\n"
        "blr x1\n"
        "mov sp, x29\n"
        ".cfi_def_cfa_register sp\n"
        ASM_LOAD(x29, x30, 0)
        "add sp, sp, 16\n"
        ".cfi_adjust_cfa_offset -16\n"
        "ret\n"
        ASM_END(context_call_on_stack));
/* clang-format on */

void context_init(void) {
}

/* Records follow the general registers. Those of SVE have the upper parts of the vector registers,
 * and if they are long, the list continues elsewhere. */
void context_visit_registers(const void *signal_context, void (*visit)(struct range)) {
    const mcontext_t *machine = &((const ucontext_t *)signal_context)->uc_mcontext;
    visit((struct range){(uintptr_t)machine->regs, (uintptr_t)&machine->sp});
    for (uintptr_t address = (uintptr_t)machine->__reserved;;) {
        const struct _aarch64_ctx *record = (const struct _aarch64_ctx *)address;
        if (!record->magic)
            return;
        if (record->magic == FPSIMD_MAGIC || record->magic == SVE_MAGIC)
            visit((struct range){address + offsetof(struct fpsimd_context, vregs),
                                 address + record->size});
        address = record->magic == EXTRA_MAGIC ? ((const struct extra_context *)address)->datap
                                               : address + record->size;
    }
}

uintptr_t context_get_stack_pointer(const void *signal_context) {
    return ((const ucontext_t *)signal_context)->uc_mcontext.sp;
}

uintptr_t context_get_program_counter(const void *signal_context) {
    return ((const ucontext_t *)signal_context)->uc_mcontext.pc;
}

#endif

void context_for_each_signal_frame(struct range stack, void (*visit)(const ucontext_t *context)) {
    constexpr size_t magic_offset =
        SIGNAL_FRAME_REGISTERS_OFFSET + SIGNAL_FRAME_MAGIC_INDEX * WORD_SIZE;
    static_assert(magic_offset < SIGNAL_FRAME_HEADER_BYTES);
    typedef uintptr_t stack_word __attribute__((may_alias));
    for (uintptr_t address = align_up(stack.low, WORD_SIZE) + magic_offset;
         address + WORD_SIZE <= stack.high; address += WORD_SIZE)
        if (UNLIKELY(*(const stack_word *)address == SIGNAL_FRAME_MAGIC))
            visit((const ucontext_t *)(address - magic_offset));
}
