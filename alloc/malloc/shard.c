#include "alloc/malloc/shard.h"

#include <sched.h>

#include "base/libc.h"
#include "base/os.h"

struct shard_lock shard_locks[SHARD_COUNT];

static AO_t used_shard_mask; /* atomic */

unsigned shard_get_current(void) {
    unsigned shard = SHARD_FIRST_PUBLIC;
    /* A single thread that migrates would only leave cached spans in other shards. */
    if (!libc_is_single_threaded())
        shard += (unsigned)PRESERVE_ERRNO(sched_getcpu()) % (SHARD_COUNT - SHARD_FIRST_PUBLIC);
    if (UNLIKELY(!(AO_load(&used_shard_mask) >> shard & 1)))
        AO_or(&used_shard_mask, (AO_t)1 << shard);
    return shard;
}

uint64_t shard_get_used_mask(void) {
    return AO_load(&used_shard_mask);
}

void shard_handle_fork(enum fork_step step) {
    for (unsigned shard = 0; shard < SHARD_COUNT; shard++)
        fork_hold_lock(&shard_locks[shard].lock, step);
}
