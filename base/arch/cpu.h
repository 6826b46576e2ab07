/* What the collector needs of the processor, beside context.h. Each of the two headers defines:
 *
 * - RED_ZONE: a leaf function may keep values this many bytes under its stack pointer.
 * - signal_frame_get_registers(context): the SIGNAL_FRAME_REGISTER_COUNT general registers in a
 *   signal's frame, which are SIGNAL_FRAME_REGISTERS_OFFSET bytes into its ucontext_t.
 * - SIGNAL_FRAME_MAGIC: a word that the kernel writes SIGNAL_FRAME_MAGIC_INDEX words after the
 * first of those registers.
 * - EVERY_HANDLER_GETS_CONTEXT: whether the kernel passes the context without SA_SIGINFO too.
 * - cpu_sum_bytes(bytes): the sum of 16 unsigned bytes.
 * - cpu_find_words_outside(line, first, last): a bit for each word of a cache line that, without
 * its tag, is outside the range from `first` to `last`. */
#pragma once

#include <dusk/internal/cpu.h>
#include <signal.h>

#include "base/common.h"

typedef uint64_t word_pair __attribute__((vector_size(16), may_alias));

#ifdef __x86_64__
#include "base/arch/cpu_x86_64.h"
#else
#include "base/arch/cpu_aarch64.h"
#endif
