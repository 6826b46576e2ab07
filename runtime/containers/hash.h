#pragma once

#include <dusk/hash.h>

/* Returns a different seed on each call, which is unpredictable outside the process. */
uint64_t hash_create_seed(void);
