/* See <dusk/internal/cpu.h>, which includes this. */
#ifndef DUSK_INTERNAL_CPU_AARCH64_H
#define DUSK_INTERNAL_CPU_AARCH64_H

#define DUSK_ADDRESS_BITS 48

#define DUSK_GET_TLS_OFFSET_(name, offset)                                            \
    __asm__("adrp %0, :gottprel:" #name "\n\tldr %0, [%0, #:gottprel_lo12:" #name "]" \
            : "=r"(offset))

#define DUSK_LOAD_TLS_(name, value)                              \
    do {                                                         \
        uintptr_t dusk_offset_;                                  \
        DUSK_GET_TLS_OFFSET_(name, dusk_offset_);                \
        __asm__ volatile("mrs %0, tpidr_el0\n\tldr %0, [%0, %1]" \
                         : "=&r"(value)                          \
                         : "r"(dusk_offset_)                     \
                         : "memory");                            \
    } while (0)

#define DUSK_STORE_IF_TLS_EQUALS_(name, expected, slot, value, label)          \
    do {                                                                       \
        uintptr_t dusk_offset_;                                                \
        DUSK_GET_TLS_OFFSET_(name, dusk_offset_);                              \
        __asm__ goto("mrs x16, tpidr_el0\n\tldrb w16, [x16, %0]\n\t"           \
                     "cmp w16, %w3\n\tb.ne %l4\n\tstlr %2, [%1]"               \
                     :                                                         \
                     : "r"(dusk_offset_), "r"(slot), "r"(value), "r"(expected) \
                     : "memory", "cc", "x16"                                   \
                     : label);                                                 \
    } while (0)

#define DUSK_STORE_IF_EQUALS_(counter, expected, slot, value, label)        \
    __asm__ goto("ldr w16, %0\n\tcmp w16, %w3\n\tb.ne %l4\n\tstlr %2, [%1]" \
                 :                                                          \
                 : "m"(counter), "r"(slot), "r"(value), "r"(expected)       \
                 : "memory", "cc", "x16"                                    \
                 : label)

/* Byte i is masked to bit i % 8, and each multiplication sums eight bytes into the top one. */
DUSK_INLINE unsigned dusk_extract_byte_mask_(dusk_byte_vector_ bytes) {
    typedef uint64_t halves __attribute__((vector_size(16)));
    const uint64_t ones = 0x0101010101010101;
    halves bits = (halves)bytes & 0x8040201008040201;
    return (unsigned)(bits[0] * ones >> 56 | bits[1] * ones >> 56 << 8);
}

#endif
