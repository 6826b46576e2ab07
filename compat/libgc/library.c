#include "compat/libgc/library.h"

#include <pthread.h>

#include "compat/libgc/abi.h"
#include "compat/libgc/pending_settings.h"
#include "gc/client/cycles.h"

static AO_t is_started, is_shut_down;
static THREAD_LOCAL unsigned lock_depth;

AO_t libgc_max_inline_size;

bool libgc_holds_lock(void) {
    return lock_depth;
}

void libgc_lock(void) {
    if (!lock_depth) {
        libgc_start();
        client_lock_world();
    }
    lock_depth++;
}

void libgc_unlock(void) {
    if (--lock_depth)
        return;
    client_unlock_world();
    pending_settings_apply();
}

void libgc_enter_callbacks(void) {
    lock_depth++;
}

void libgc_leave_callbacks(void) {
    lock_depth--;
}

static void start_once(void) {
    libgc_hooks.initialize();
    AO_store_release(&is_started, true);
    pending_settings_apply();
}

bool libgc_is_started(void) {
    return AO_load_acquire(&is_started);
}

void libgc_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (UNLIKELY(!libgc_is_started()))
        pthread_once(&once, start_once);
}

GC_CALL(void, GC_init, void) {
    AO_store(&is_shut_down, false);
    libgc_start();
}

GC_CALL(int, GC_is_init_called, void) {
    return libgc_is_started() && !AO_load(&is_shut_down);
}

/* The heap stays valid. */
GC_CALL(void, GC_deinit, void) {
    AO_store(&is_shut_down, libgc_is_started());
}

GC_CALL(unsigned, GC_get_version, void) {
    return 8 << 16 | 2 << 8 | 2;
}

GC_CALL(void, GC_alloc_lock, void) {
    libgc_lock();
}

GC_CALL(void, GC_alloc_unlock, void) {
    libgc_unlock();
}

GC_CALL(void *, GC_call_with_alloc_lock, call_function *function, void *argument) {
    libgc_lock();
    void *result = function(argument);
    libgc_unlock();
    return result;
}

GC_CALL(void *, GC_call_with_reader_lock, call_function *function, void *argument, int) {
    return GC_call_with_alloc_lock(function, argument);
}
