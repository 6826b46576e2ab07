#include "trap.h"

#ifdef __x86_64__

enum { TRAP_FLAG = 0x100 };

void trap_now(void) {
    __asm__ volatile("int3" ::: "memory");
}

uintptr_t trap_arrive(ucontext_t *context) {
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

void trap_again(ucontext_t *context, bool again) {
    greg_t *flags = &context->uc_mcontext.gregs[REG_EFL];
    *flags = again ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
}

#else

/* A program cannot set aarch64's trap flag. So each instruction runs in a cell, before two
 * breakpoints: one for falling through, and one for a branch that is taken. Instructions that use
 * their own address are emulated here instead. */

#include <sys/mman.h>

#include "support/require.h"

constexpr uint32_t BRK_INSTRUCTION = 0xd4200000;
constexpr uint32_t NOP_INSTRUCTION = 0xd503201f;

enum { CELL_COUNT = 1 << 14, LINK_REGISTER = 30, ZERO_REGISTER = 31 };

static uint32_t (*cells)[4];
static uintptr_t destinations[2];

void trap_now(void) {
    if (!cells)
        // NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): each step writes the cell it runs
        cells = mmap(nullptr, CELL_COUNT * sizeof *cells, PROT_READ | PROT_WRITE | PROT_EXEC,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(cells != MAP_FAILED);
    __asm__ volatile("brk 0" ::: "memory");
}

uintptr_t trap_arrive(ucontext_t *context) {
    uintptr_t address = context->uc_mcontext.pc;
    uintptr_t offset = address - (uintptr_t)cells;
    return context->uc_mcontext.pc =
               offset < CELL_COUNT * sizeof *cells ? destinations[offset / 4 % 4 - 1] : address + 4;
}

static intptr_t get_signed_field(uint32_t code, unsigned first, unsigned bits) {
    return (intptr_t)((uint64_t)code << (64 - first - bits)) >> (64 - bits);
}

/* Returns what the cell must run. */
static uint32_t relocate_instruction(mcontext_t *machine, uint32_t code) {
    uintptr_t address = machine->pc;
    destinations[0] = address + 4;
    if ((code & 0x7c000000) == 0x34000000 || (code & 0xff000000) == 0x54000000) {
        /* cbz, tbz, their opposites, and b.cond */
        unsigned bits = (code & 0x7e000000) == 0x36000000 ? 14 : 19;
        destinations[1] = address + (uintptr_t)(4 * get_signed_field(code, 5, bits));
        return (code & ~(((1U << bits) - 1) << 5)) | 2 << 5;
    }
    if ((code & 0x7c000000) == 0x14000000) { /* b, bl */
        destinations[0] = address + (uintptr_t)(4 * get_signed_field(code, 0, 26));
        machine->regs[LINK_REGISTER] = code >> 31 ? address + 4 : machine->regs[LINK_REGISTER];
    } else if ((code & 0xff9ffc1f) == 0xd61f0000) { /* br, blr, ret */
        destinations[0] = machine->regs[code >> 5 & 31];
        machine->regs[LINK_REGISTER] = code >> 21 & 1 ? address + 4 : machine->regs[LINK_REGISTER];
    } else if ((code & 0x1f000000) == 0x10000000 && (code & 31) != ZERO_REGISTER) { /* adr, adrp */
        uintptr_t offset = (uintptr_t)(4 * get_signed_field(code, 5, 19)) | (code >> 29 & 3);
        machine->regs[code & 31] = code >> 31 ? ((address >> 12) + offset) << 12 : address + offset;
    } else {
        REQUIRE_THAT((code & 0x3b000000) != 0x18000000, "a literal is loaded at %#lx", address);
        return code;
    }
    return NOP_INSTRUCTION;
}

void trap_again(ucontext_t *context, bool again) {
    if (!again)
        return;
    mcontext_t *machine = &context->uc_mcontext;
    uint32_t code = relocate_instruction(machine, *(const uint32_t *)machine->pc);
    uint32_t *cell = cells[code * 0x9e3779b1 / (UINT32_MAX / CELL_COUNT + 1)];
    if (cell[0] != code) {
        cell[0] = code;
        cell[1] = cell[2] = BRK_INSTRUCTION;
        __builtin___clear_cache((char *)cell, (char *)(cell + 3));
    }
    machine->pc = (uintptr_t)cell;
}

#endif
