#include "runtime/containers/hash.h"

#include <sys/syscall.h>

#include "base/atomic.h"
#include "base/fatal.h"
#include "base/os.h"

/* The fractional parts of the square roots of 2 and 3. */
constexpr uint64_t SQRT_2_FRACTION = 0x6a09e667f3bcc909;
constexpr uint64_t SQRT_3_FRACTION = 0xbb67ae8584caa73b;

/* Both factors depend on the seed, so no input can be chosen to zero one, or to swap them. */
uint64_t dusk_hash_bytes(const void *bytes, size_t size, uint64_t seed) {
    const char *cursor = bytes, *end = cursor + size;
    uint64_t salt = dusk_multiply_fold_(seed ^ SQRT_2_FRACTION, SQRT_3_FRACTION);
    uint64_t state = seed ^ SQRT_3_FRACTION, first = 0, last = 0;
    if (size >= 2 * WORD_SIZE) {
        for (; cursor + 2 * WORD_SIZE < end; cursor += 2 * WORD_SIZE)
            state = dusk_multiply_fold_(dusk_load_bytes_(cursor, WORD_SIZE) ^ salt,
                                        dusk_load_bytes_(cursor + WORD_SIZE, WORD_SIZE) ^ state);
        first = dusk_load_bytes_(end - 2 * WORD_SIZE, WORD_SIZE);
        last = dusk_load_bytes_(end - WORD_SIZE, WORD_SIZE);
    } else {
        first = dusk_load_prefix_(cursor, size);
        last = size > WORD_SIZE ? dusk_load_bytes_(end - WORD_SIZE, WORD_SIZE) : 0;
    }
    return dusk_multiply_fold_(dusk_multiply_fold_(first ^ salt, last ^ state) ^ size,
                               SQRT_2_FRACTION);
}

static NOINLINE uint64_t read_random_word(void) {
    uint64_t word = 0;
    long result = 0;
    do
        result = OS_SYSCALL(SYS_getrandom, &word, sizeof word, 0);
    while (result == -EINTR);
    if (result != sizeof word)
        fatal("cannot seed a map: getrandom failed with error %ld", -result);
    return word;
}

uint64_t hash_create_seed(void) {
    static AO_t secret; /* threads that race to set it may each use their own value */
    static THREAD_LOCAL uint64_t seed_count;
    if (UNLIKELY(!AO_load(&secret)))
        AO_store(&secret, read_random_word() | 1);
    return dusk_hash_word(((uintptr_t)&seed_count << 16) + ++seed_count, AO_load(&secret));
}
