/* Switching stacks. */
#pragma once

#include "base/common.h"

struct machine;

/* Both push the callee-saved registers, leave the stack, and only then release its pointer to
 * *save: from that store on, another thread may resume it. Each returns, once the stack is resumed,
 * the machine that the resumer passed.
 *
 * The first resumes a saved stack. The second calls entry(machine) on an empty one, and that must
 * not return. */
struct machine *switch_resume(volatile uintptr_t *save, uintptr_t saved, struct machine *machine);
struct machine *switch_launch(volatile uintptr_t *save, uintptr_t top, struct machine *machine,
                              void (*entry)(struct machine *machine));

/* The floating-point modes, which a call must preserve too. */
#ifdef __x86_64__

/* SSE's without its exception flags, and in the upper half the x87's. */
DUSK_INLINE uint32_t float_modes_get(void) {
    uint32_t sse = 0;
    uint16_t x87 = 0;
    __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(sse), "=m"(x87));
    return (sse & 0xffc0) | (uint32_t)x87 << 16;
}

static inline void float_modes_set(uint32_t modes) {
    uint32_t sse = modes & 0xffff;
    uint16_t x87 = (uint16_t)(modes >> 16);
    __asm__ volatile("ldmxcsr %0; fnclex; fldcw %1" : : "m"(sse), "m"(x87));
}

#else

DUSK_INLINE uint32_t float_modes_get(void) {
    uint64_t modes = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(modes));
    return (uint32_t)modes;
}

static inline void float_modes_set(uint32_t modes) {
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)modes));
}

#endif
