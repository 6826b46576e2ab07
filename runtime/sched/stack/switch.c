#include "runtime/sched/stack/switch.h"

#include "base/arch/assembly.h"

/* From here, and a saved stack pointer, packaging/dusk-gdb.py unwinds a parked goroutine. */
#define PARKED "dusk_goroutine_parked:\n"

/* Both stacks have the same frame, so the unwind tables hold across the switch. A new goroutine
 * gets zeroed registers, since it would otherwise retain the previous one's pointers. */
#ifdef __x86_64__

#define LEAVE ASM_SAVE "mov %rsp, %rax\nmov %rsi, %rsp\n"
#define CLEAR(name) "xor %" #name ", %" #name "\n"

/* clang-format off */
__asm__(ASM_BEGIN(switch_resume)
        LEAVE PARKED
        "mov %rax, (%rdi)\n"
        "mov %rdx, %rax\n"
        ASM_RESTORE
        "ret\n"
        ASM_END(switch_resume)

        ASM_BEGIN(switch_launch)
        LEAVE
        ".cfi_undefined %rip\n"
        "mov %rax, (%rdi)\n"
        "jmp dusk_goroutine_entry\n"
        ASM_END(switch_launch)

        ASM_BEGIN(dusk_goroutine_entry)
        ".cfi_undefined %rip\n"
        CLEAR(ebp) CLEAR(ebx) CLEAR(r12d) CLEAR(r13d) CLEAR(r14d) CLEAR(r15d)
        "mov %rdx, %rdi\n"
        "call *%rcx\n"
        "ud2\n"
        ASM_END(dusk_goroutine_entry));
/* clang-format on */

#else

#define LEAVE ASM_SAVE "mov x4, sp\nmov sp, x1\n"

/* clang-format off */
__asm__(ASM_BEGIN(switch_resume)
        LEAVE PARKED
        "stlr x4, [x0]\n"
        "mov x0, x2\n"
        ASM_RESTORE
        "ret\n"
        ASM_END(switch_resume)

        ASM_BEGIN(switch_launch)
        LEAVE
        ".cfi_undefined x30\n"
        "stlr x4, [x0]\n"
        "b dusk_goroutine_entry\n"
        ASM_END(switch_launch)

        ASM_BEGIN(dusk_goroutine_entry)
        ".cfi_undefined x30\n"
        ".irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29\nmov x\\n, 0\n.endr\n"
        ".irp n, 8, 9, 10, 11, 12, 13, 14, 15\nmovi d\\n, 0\n.endr\n"
        "mov x0, x2\n"
        "blr x3\n"
        "brk 1\n"
        ASM_END(dusk_goroutine_entry));
/* clang-format on */

#endif
