/* The architecture-specific parts of the inline paths. Each of the two headers defines:
 *
 * - DUSK_ADDRESS_BITS: the number of low bits of a word that hold an address.
 * - DUSK_LOAD_TLS_(name, value): loads a thread-local word. A compiler would cache its address
 *   across a call that moves the goroutine to another thread.
 * - DUSK_STORE_IF_TLS_EQUALS_(name, expected, slot, value, label): a release store if the
 *   thread-local byte `name` equals `expected`, and otherwise a jump to `label`.
 * - DUSK_STORE_IF_EQUALS_(counter, expected, slot, value, label): the same, for the unsigned
 *   `counter` in memory.
 * - dusk_extract_byte_mask_(bytes): one bit for each byte that a vector comparison has set.
 *
 * The stores keep `slot` and `value` in registers from the comparison to the store. */
#ifndef DUSK_INTERNAL_CPU_H
#define DUSK_INTERNAL_CPU_H

#include <dusk/internal/api.h>

typedef char dusk_byte_vector_ __attribute__((vector_size(16)));

/* glibc reserves static TLS for libraries that dlopen loads, and musl does not. */
#if defined(__GLIBC__) || !defined(__PIC__) || defined(__PIE__)
#define DUSK_HAS_STATIC_TLS_
#define DUSK_TLS_MODEL_ __attribute__((tls_model("initial-exec")))
#else
#define DUSK_TLS_MODEL_
#endif

#ifdef __x86_64__
#include <dusk/internal/cpu_x86_64.h>
#else
#include <dusk/internal/cpu_aarch64.h>
#endif

#endif
