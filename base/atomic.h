/* Atomics: libatomic_ops, and the operations that it lacks.
 *
 * An operation that ends in _full is a full barrier: no later access is reordered before it. */
#pragma once

#define AO_REQUIRE_CAS
#include <atomic_ops.h>

#include "base/common.h"

#define AO_ptr_load(address) __atomic_load_n(address, __ATOMIC_RELAXED)
#define AO_ptr_load_acquire(address) __atomic_load_n(address, __ATOMIC_ACQUIRE)
#define AO_ptr_store(address, value) __atomic_store_n(address, value, __ATOMIC_RELAXED)
#define AO_ptr_store_release(address, value) __atomic_store_n(address, value, __ATOMIC_RELEASE)

#define AO_SWAP(address, value) __atomic_exchange_n(address, value, __ATOMIC_SEQ_CST)

/* Each architecture defines:
 *
 *   AO_swap_full(address, value)   of any width; returns the old value
 *   AO_int_set_low_bit(address)    returns whether it was clear. Acquire, and the bit is visible
 *                                  before any later store
 *   AO_spin_hint()                 the spin-wait hint instruction */
#ifdef __x86_64__

#define AO_swap_full AO_SWAP

static inline bool AO_int_set_low_bit(volatile unsigned *address) {
    bool was_set = false;
    __asm__ volatile("lock btsl $0, %0" : "+m"(*address), "=@ccc"(was_set) : : "memory");
    return !was_set;
}

static inline void AO_spin_hint(void) {
    __builtin_ia32_pause();
}

#else

/* libatomic_ops makes these an acquiring load and a releasing store, which a later plain load may
 * be reordered with. Every store-then-load protocol needs the fence. */
#define AO_FENCED(operation)          \
    __extension__({                   \
        auto ao_result = (operation); \
        AO_nop_full();                \
        ao_result;                    \
    })

#define AO_swap_full(...) AO_FENCED(AO_SWAP(__VA_ARGS__))
#define AO_compare_and_swap_full(...) AO_FENCED(AO_compare_and_swap_full(__VA_ARGS__))
#define AO_int_compare_and_swap_full(...) AO_FENCED(AO_int_compare_and_swap_full(__VA_ARGS__))
#define AO_fetch_compare_and_swap_full(...) AO_FENCED(AO_fetch_compare_and_swap_full(__VA_ARGS__))
#define AO_fetch_and_add_full(...) AO_FENCED(AO_fetch_and_add_full(__VA_ARGS__))
#define AO_int_fetch_and_add_full(...) AO_FENCED(AO_int_fetch_and_add_full(__VA_ARGS__))
#undef AO_fetch_and_add1_full
#define AO_fetch_and_add1_full(address) AO_fetch_and_add_full(address, 1)
#undef AO_fetch_and_sub1_full
#define AO_fetch_and_sub1_full(address) AO_fetch_and_add_full(address, -1)
#undef AO_int_fetch_and_add1_full
#define AO_int_fetch_and_add1_full(address) AO_int_fetch_and_add_full(address, 1)
#undef AO_int_fetch_and_sub1_full
#define AO_int_fetch_and_sub1_full(address) AO_int_fetch_and_add_full(address, -1)
#define AO_and_full(...) (AO_and_full(__VA_ARGS__), AO_nop_full())

static inline bool AO_int_set_low_bit(volatile unsigned *address) {
    bool was_set = __atomic_fetch_or(address, 1, __ATOMIC_ACQUIRE) & 1;
    AO_nop_write();
    return !was_set;
}

/* The yield instruction is a no-op on most cores. */
static inline void AO_spin_hint(void) {
    __asm__ volatile("isb");
}

#endif
