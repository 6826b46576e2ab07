/* See base/arch/cpu.h, which includes this. */
#pragma once

#include <arm_neon.h>

enum {
    RED_ZONE = 0,
    SIGNAL_FRAME_REGISTERS_OFFSET = offsetof(ucontext_t, uc_mcontext.regs),
    SIGNAL_FRAME_REGISTER_COUNT = 31,
    SIGNAL_FRAME_MAGIC_INDEX =
        (offsetof(mcontext_t, __reserved) - offsetof(mcontext_t, regs)) / WORD_SIZE,
    EVERY_HANDLER_GETS_CONTEXT = false,
};

/* The header of the vector registers' record, which is always the first. */
#define SIGNAL_FRAME_MAGIC (sizeof(struct fpsimd_context) << 32 | FPSIMD_MAGIC)

static inline const uintptr_t *signal_frame_get_registers(const ucontext_t *context) {
    return (const uintptr_t *)context->uc_mcontext.regs;
}

static inline size_t cpu_sum_bytes(dusk_byte_vector_ bytes) {
    return vaddlvq_u8((uint8x16_t)bytes);
}

static inline unsigned cpu_find_words_outside(const word_pair *line, word_pair first,
                                              word_pair last) {
    word_pair bits = {0, 0};
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        word_pair words = line[i] & low_bit_mask(DUSK_ADDRESS_BITS);
        bits |= (word_pair)((words < first) | (words > last)) & (word_pair){1, 2} << 2 * i;
    }
    return (unsigned)vaddvq_u64((uint64x2_t)bits);
}
