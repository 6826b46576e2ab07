#include "compat/libgc/events.h"

#include "compat/libgc/abi.h"
#include "compat/libgc/library.h"
#include "compat/libgc/settings.h"
#include "gc/client/threads.h"

typedef void event_function(enum event event);
typedef void thread_event_function(enum event event, void *thread_id);
typedef void resize_function(size_t heap_bytes);

GC_PRIVATE_SETTING(event_function *, on_collection_event, nullptr);
GC_PRIVATE_SETTING(thread_event_function *, on_thread_event, nullptr);
GC_PUBLIC_SETTING(resize_function *, on_heap_resize, nullptr);

/* Written under the lock. */
static enum event thread_event;
static AO_t reported_heap_bytes;

void events_notify(enum event event) {
    event_function *function = on_collection_event;
    if (function)
        function(event);
}

static void notify_thread(const struct client_thread *thread) {
    thread_event_function *function = on_thread_event;
    if (function && !pthread_equal(thread->id, pthread_self()))
        function(thread_event, (void *)thread->id);
}

void events_notify_threads(enum event event) {
    thread_event = event;
    if (on_thread_event)
        client_for_each_thread(notify_thread);
}

void events_poll_heap_size(void) {
    resize_function *function = GC_on_heap_resize;
    if (LIKELY(!function) || settings_get_heap_bytes() == AO_load(&reported_heap_bytes))
        return;
    libgc_lock();
    size_t heap_bytes = settings_get_heap_bytes();
    if (AO_swap_full(&reported_heap_bytes, heap_bytes) != heap_bytes)
        function(heap_bytes);
    libgc_unlock();
}
