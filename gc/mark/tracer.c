#include "gc/mark/tracer.h"

void dusk_trace_range(dusk_tracer *tracer, const void *start, size_t size) {
    struct range words = {align_up((uintptr_t)start, WORD_SIZE),
                          align_down((uintptr_t)start + size, WORD_SIZE)};
    if (words.low < words.high)
        tracer->visit(words, tracer->argument);
}

void dusk_trace(dusk_tracer *tracer, uintptr_t word) {
    tracer->visit((struct range){(uintptr_t)&word, (uintptr_t)(&word + 1)}, tracer->argument);
}
