/* See base/arch/cpu.h, which includes this. */
#pragma once

#include <emmintrin.h>

enum {
    RED_ZONE = 128,
    SIGNAL_FRAME_REGISTERS_OFFSET = offsetof(ucontext_t, uc_mcontext.gregs),
    SIGNAL_FRAME_REGISTER_COUNT = REG_RSP,
    SIGNAL_FRAME_MAGIC_INDEX = REG_CSGSFS,
    EVERY_HANDLER_GETS_CONTEXT = true,
};

/* The segment selectors of a 64-bit process. */
#define SIGNAL_FRAME_MAGIC ((uintptr_t)0x2b << 48 | 0x33)

static inline const uintptr_t *signal_frame_get_registers(const ucontext_t *context) {
    return (const uintptr_t *)context->uc_mcontext.gregs;
}

static inline size_t cpu_sum_bytes(dusk_byte_vector_ bytes) {
    __m128i sums = _mm_sad_epu8((__m128i)bytes, _mm_setzero_si128());
    return (size_t)_mm_cvtsi128_si32(sums) + (size_t)_mm_extract_epi16(sums, 4);
}

/* One of such a word's distances from the two ends is negative. */
static inline unsigned cpu_find_words_outside(const word_pair *line, word_pair first,
                                              word_pair last) {
    __m128 signs[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        word_pair words = line[i] & low_bit_mask(DUSK_ADDRESS_BITS);
        signs[i] = (__m128)((words - first) | (last - words));
    }
    enum { UPPER_HALVES = _MM_SHUFFLE(3, 1, 3, 1) };
    return (unsigned)(_mm_movemask_ps(_mm_shuffle_ps(signs[0], signs[1], UPPER_HALVES)) |
                      _mm_movemask_ps(_mm_shuffle_ps(signs[2], signs[3], UPPER_HALVES)) << 4);
}
