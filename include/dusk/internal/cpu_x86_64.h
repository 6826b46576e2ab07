/* See <dusk/internal/cpu.h>, which includes this. */
#ifndef DUSK_INTERNAL_CPU_X86_64_H
#define DUSK_INTERNAL_CPU_X86_64_H

#define DUSK_ADDRESS_BITS 47

#ifdef DUSK_HAS_STATIC_TLS_
#define DUSK_GET_TLS_OFFSET_(name, offset) \
    __asm__("movq " #name "@gottpoff(%%rip), %0" : "=r"(offset))
#else
/* The TLSDESC call skips the red zone and preserves all other registers. In an executable the
 * linker relaxes it to a constant. */
#define DUSK_GET_TLS_OFFSET_(name, offset)                   \
    __asm__ volatile("leaq -128(%%rsp), %%rsp\n\t"           \
                     "leaq " #name "@tlsdesc(%%rip), %0\n\t" \
                     "call *" #name "@tlscall(%0)\n\t"       \
                     "leaq 128(%%rsp), %%rsp"                \
                     : "=a"(offset)                          \
                     :                                       \
                     : "memory", "cc")
#endif

#define DUSK_LOAD_TLS_(name, value)                                                          \
    do {                                                                                     \
        uintptr_t dusk_offset_;                                                              \
        DUSK_GET_TLS_OFFSET_(name, dusk_offset_);                                            \
        __asm__ volatile("movq %%fs:(%1), %0" : "=r"(value) : "r"(dusk_offset_) : "memory"); \
    } while (0)

#define DUSK_STORE_IF_TLS_EQUALS_(name, expected, slot, value, label)           \
    do {                                                                        \
        uintptr_t dusk_offset_;                                                 \
        DUSK_GET_TLS_OFFSET_(name, dusk_offset_);                               \
        __asm__ goto("cmpb %b3, %%fs:(%0)\n\tjne %l4\n\tmovq %2, (%1)"          \
                     :                                                          \
                     : "r"(dusk_offset_), "r"(slot), "r"(value), "qi"(expected) \
                     : "memory", "cc"                                           \
                     : label);                                                  \
    } while (0)

/* For a static TLS offset, which is the same in every thread. The word at offset 0 is the thread
 * pointer, so that offset always jumps. */
#ifdef __GLIBC__
#define DUSK_STORE_IF_TLS_WORD_IS_ZERO_(offset, slot, value, label) \
    __asm__ goto("cmpq $0, %%fs:(%0)\n\tjne %l3\n\tmovq %2, (%1)"   \
                 :                                                  \
                 : "r"(offset), "r"(slot), "r"(value)               \
                 : "memory", "cc"                                   \
                 : label)
#endif

#define DUSK_STORE_IF_EQUALS_(counter, expected, slot, value, label)  \
    __asm__ goto("cmpl %3, %0\n\tjne %l4\n\tmovq %2, (%1)"            \
                 :                                                    \
                 : "m"(counter), "r"(slot), "r"(value), "r"(expected) \
                 : "memory", "cc"                                     \
                 : label)

DUSK_INLINE unsigned dusk_extract_byte_mask_(dusk_byte_vector_ bytes) {
    return (unsigned)__builtin_ia32_pmovmskb128(bytes);
}

#endif
