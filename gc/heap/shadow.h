/* Under verify=1 each word of a scanned span has a shadow word, which gc/debug/verify.c checks.
 *
 * The barrier adds to the shadow the difference that its store makes. Additions commute, so racing
 * stores need no lock. A word that differs from its shadow was written without the barrier, whether
 * or not an object has been lost yet.
 *
 * A conservative object may hold a stale word, which points to no object when it is scanned and to
 * a new object later. Its shadow records such words, so that they are not reported. */
#pragma once

#include "gc/heap/span.h"

/* The barrier has added difference to the word at address. The caller holds its work lock. */
void shadow_record_store(uintptr_t address, uintptr_t difference);

/* A marker is about to read these words of a conservative span. */
void shadow_record_scan(const struct gc_span *span, struct range words);

/* Just before the span is swept: fills its dead objects with 0xdb, and clears their shadows. */
void shadow_poison_dead_slots(struct gc_span *span);
