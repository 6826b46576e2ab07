/* Drives a cycle step by step. Cases that use it run under DRIVEN, so that nothing else does. */
#pragma once

#include "probe.h"

#define DRIVEN "markers=0,GOGC=off"

/* Runs a full cycle, after which driver_start begins minor ones, regardless of the pacer's plan. No
 * other thread may store a young pointer as a cycle ends. */
void driver_enable_minor_cycles(void);

/* The first pause. */
void driver_start(void);

/* Marks all that is queued, and does not flush the SATB buffers. */
void driver_mark(void);

/* One attempt at the last pause. Returns whether the cycle ended. */
bool driver_try_finish(void);

/* Ends marking if it is on. */
void driver_end_marking(void);

/* Ends marking, and sweeps. */
void driver_finish(void);

/* Enters GC_STATE_WEAK_PROCESSING, and returns before any weak reference is cleared. */
void driver_begin_weak_processing(void);

/* Takes some marking work and holds it, as an assist does, until callback has returned. */
void driver_hold_work(void (*callback)(void));

/* Flushes the calling thread's SATB buffer. */
void driver_flush_satb_buffer(void);

/* As libc starts its helper threads: detached, and not through the interposed pthread_create. */
void driver_start_unknown_thread(void *(*function)(void *unused));

bool driver_can_track_writes(void);
bool driver_is_marking(void);
bool driver_is_minor(void);

/* These take the complement of an address, and shade nothing. */
bool driver_is_white(uintptr_t hidden_address);
bool driver_is_free(uintptr_t hidden_address);

/* Of the calling thread, and async-signal-safe. */
bool driver_holds_lock(void);
bool driver_is_stop_requested(void);
bool driver_has_deferred_stop(void);

/* Sends this thread's next allocation of each kind out of line, to another span. */
void driver_exhaust_buffers(void);

/* Between these two calls mmap fails. */
void driver_refuse_mappings(void);
void driver_allow_mappings(void);

/* Leaves the next cycle spare_count packets, besides those that are reserved for mark tasks. */
void driver_exhaust_packets(size_t spare_count);

/* A concurrent pass over the dirty pages. Marking has drained. */
void driver_run_dirty_page_pass(void);

/* Makes a tracked page clean without rescanning it. */
void driver_protect_page(const void *page);
