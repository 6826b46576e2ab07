/* dusk's goroutines. GOMAXPROCS comes from the catalog. */
#pragma once

#include <dusk.h>

#include "bench/implementations/malloc.h"
#include "bench/implementations/parking.h"
