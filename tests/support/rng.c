#include "rng.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "require.h"

static uint64_t seed;

static void choose_seed(void) {
    const char *text = getenv("DUSK_SEED");
    if (text && *text) {
        char *end = nullptr;
        seed = strtoull(text, &end, 10);
        REQUIRE_THAT(end != text && strspn(end, " \t\r\n") == strlen(end),
                     "DUSK_SEED=%s is not a decimal number", text);
    } else {
        REQUIRE(getrandom(&seed, sizeof seed, 0) == sizeof seed);
    }
    fprintf(stderr, "DUSK_SEED=%" PRIu64 "\n", seed);
}

struct rng rng_create_stream(uint64_t stream) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_seed);
    struct rng mixer = {stream};
    mixer.state = rng_next(&mixer) ^ seed;
    return (struct rng){rng_next(&mixer)};
}
