/* The client's callbacks for events. Each runs under the lock. */
#pragma once

#include "base/common.h"

/* GC_EventType. */
enum event {
    EVENT_START,
    EVENT_MARK_START,
    EVENT_MARK_END,
    EVENT_RECLAIM_START,
    EVENT_RECLAIM_END,
    EVENT_END,
    EVENT_PRE_STOP_WORLD,
    EVENT_POST_STOP_WORLD,
    EVENT_PRE_START_WORLD,
    EVENT_POST_START_WORLD,
    EVENT_THREAD_SUSPENDED,
    EVENT_THREAD_UNSUSPENDED,
};

void events_notify(enum event event);

/* In a pause: notifies the client once for each other thread. */
void events_notify_threads(enum event event);

/* Calls GC_on_heap_resize if the heap's size has changed. */
void events_poll_heap_size(void);
