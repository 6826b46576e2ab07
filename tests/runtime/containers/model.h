/* Helpers for the model-based tests. */
#pragma once

#include "gc/probe.h"
#include "support/rng.h"

/* A case that runs twice: with default settings, and for fewer steps under stress and verify. */
#define MODEL_CASE(name, function, step_count)                      \
    CASE(name) {                                                    \
        function(step_count);                                       \
    }                                                               \
    CASE(name##_under_stress, .options = "stress=1,verify=1") {     \
        uint64_t cycles = (dusk_collect(), read_gc_stats().cycles); \
        do                                                          \
            function((step_count) / 8);                             \
        while (read_gc_stats().cycles < cycles + 10);               \
    }

/* A new object that holds `number`, and that only the container will point at. */
static inline struct node *box_number(uint64_t number) {
    struct node *node = DUSK_NEW(node_type);
    node->value = number;
    return node;
}

/* The same, NaN-boxed and with a tag in the low bits. */
static inline uintptr_t box_word(uint64_t number) {
    return (uintptr_t)box_number(number) | 0xfff8000000000003;
}

static inline uint64_t unbox_word(uintptr_t word) {
    return ((const struct node *)(word ^ 0xfff8000000000003))->value;
}

struct record {
    uint64_t number;
    DUSK_PTR(struct node) boxed;
    uint32_t low;
};

static inline struct record create_record(uint64_t number) {
    return (struct record){number, box_number(number), (uint32_t)number};
}

static inline uint64_t unwrap_record(struct record record) {
    REQUIRE(record.boxed && record.boxed->value == record.number &&
            record.low == (uint32_t)record.number);
    return record.number;
}

#define IDENTITY(number) (number)
#define UNBOX(node) ((node)->value)
