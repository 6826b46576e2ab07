/* The receiver of the words that a trace function or a root function of the program reports. */
#pragma once

#include <dusk/trace.h>

#include "base/range.h"

struct dusk_tracer {
    void (*visit)(struct range words, void *argument); /* words is word-aligned */
    void *argument;
};
