/* The units of work that markers exchange. */
#pragma once

#include "gc/heap/span.h"

/* A mark stack entry: an object to scan, or a part of one. */
struct grey {
    uintptr_t address;
    /* The object's span if that has a pointer mask. Otherwise SCAN_BY_SPAN and a length in bytes.
     */
    uintptr_t descriptor;
};

/* The descriptor is 0 if the object needs no scan. */
static inline struct grey grey_from_slot(const struct gc_span *span, size_t index) {
    return (struct grey){span->start + index * span->slot_size, AO_load(&span->grey_descriptor)};
}

struct marker;

/* A mark task is a long job in short steps. Each call does one step, queues the next step if there
 * is one, and returns the work done. */
typedef size_t mark_task_function(struct marker *marker, uintptr_t cursor);

enum packet_kind : unsigned {
    PACKET_OF_GREYS,
    PACKET_OF_ROOTS, /* words to shade, which may point just past an array */
    PACKET_OF_TASK,
};

constexpr size_t PACKET_WORD_CAPACITY = 510;
constexpr size_t PACKET_GREY_CAPACITY = PACKET_WORD_CAPACITY / 2;

/* Owned by the thread that allocated or took it, and otherwise under the mark queue's lock. */
struct packet {
    struct packet *next;
    enum packet_kind kind;
    unsigned count;
    union {
        uintptr_t words[PACKET_WORD_CAPACITY];
        struct grey greys[PACKET_GREY_CAPACITY];
        struct {
            mark_task_function *task;
            uintptr_t cursor;
        };
    };
};
