/* The library's callbacks for a pause, and the calls that collect. */
#include <dusk/control.h>
#include <dusk/malloc.h>
#include <dusk/new.h>
#include <stdlib.h>

#include "compat/libgc/abi.h"
#include "compat/libgc/allocate.h"
#include "compat/libgc/counters.h"
#include "compat/libgc/debug/diagnostics.h"
#include "compat/libgc/events.h"
#include "compat/libgc/library.h"
#include "compat/libgc/marks.h"
#include "compat/libgc/roots.h"
#include "compat/libgc/settings.h"
#include "compat/libgc/threads.h"
#include "compat/libgc/uncollectable.h"
#include "compat/libgc/weak/disclaim.h"
#include "compat/libgc/weak/finalizers.h"
#include "compat/libgc/weak/links.h"
#include "compat/libgc/weak/toggle_refs.h"
#include "gc/client/cycles.h"

GC_VARIABLE(uintptr_t, GC_gc_no);

typedef int stop_function(void);

static int never_stop(void) {
    return false;
}

GC_PRIVATE_SETTING(callback_function *, start_callback, nullptr);
GC_PRIVATE_SETTING(stop_function *, stop_func, never_stop);
GC_PRIVATE_SETTING(int, disable_automatic_collection, 0);
GC_PRIVATE_SETTING(int, force_unmap_on_gcollect, 0);

/* The last event of a cycle that the client has been told of. Under the lock. */
static enum event cycle_event = EVENT_END;
static bool is_world_stopped;

static void advance_cycle_event(enum event event) {
    cycle_event = event;
    events_notify(event);
}

static bool allows_paced_cycle(void) {
    libgc_enter_callbacks();
    bool is_allowed = !disable_automatic_collection && !stop_func();
    libgc_leave_callbacks();
    return is_allowed;
}

static void before_stop(void) {
    libgc_enter_callbacks();
    if (cycle_event == EVENT_END) {
        counters_begin_cycle();
        advance_cycle_event(EVENT_START);
    }
    counters_begin_pause();
    toggle_refs_update();
    callback_function *callback = AO_ptr_load(&start_callback);
    if (callback)
        callback();
    events_notify(EVENT_PRE_STOP_WORLD);
}

static void after_stop(dusk_tracer *tracer) {
    is_world_stopped = tracer;
    if (is_world_stopped)
        events_notify_threads(EVENT_THREAD_SUSPENDED);
    events_notify(EVENT_POST_STOP_WORLD);
    if (is_world_stopped && cycle_event == EVENT_START)
        advance_cycle_event(EVENT_MARK_START);
    roots_call_pusher(tracer);
    if (is_world_stopped)
        threads_report_corrected_stacks(tracer);
}

static void report_roots(dusk_tracer *tracer) {
    roots_report_added(tracer);
    uncollectable_report_roots(tracer);
    finalizers_report_roots(tracer);
    toggle_refs_report_roots(tracer);
}

static void end_marking(dusk_tracer *tracer) {
    marks_discard_overrides();
    disclaim_mark_referents(tracer);
    advance_cycle_event(EVENT_MARK_END);
    links_clear_short();
    finalizers_find_ready(tracer);
    toggle_refs_remove_unmarked();
    links_clear_long();
    disclaim_find_unmarked(tracer);
    diagnostics_check_blocks();
    GC_gc_no++;
}

static void before_resume(void) {
    events_notify(EVENT_PRE_START_WORLD);
    if (is_world_stopped)
        events_notify_threads(EVENT_THREAD_UNSUSPENDED);
}

static void after_resume(void) {
    events_notify(EVENT_POST_START_WORLD);
    if (cycle_event == EVENT_MARK_END) {
        events_notify(EVENT_RECLAIM_START);
        finalizers_end_cycle();
        disclaim_call_procedures();
        counters_end_cycle();
        events_notify(EVENT_RECLAIM_END);
        advance_cycle_event(EVENT_END);
    }
    libgc_leave_callbacks();
}

static void find_leaks_at_exit(void) {
    if (GC_find_leak && !libgc_holds_lock())
        dusk_collect();
}

static void initialize(void) {
    static const struct gc_client client = {
        .before_stop = before_stop,
        .after_stop = after_stop,
        .before_resume = before_resume,
        .after_resume = after_resume,
        .allows_paced_cycle = allows_paced_cycle,
        .filter_globals = roots_filter_globals,
        .disable_count = &GC_dont_gc,
        .report_roots = report_roots,
        .end_marking = end_marking,
    };
    client_defer_workers();
    settings_read_environment();
    client_install(&client);
    threads_register_first();
    if (GC_find_leak && atexit(find_leaks_at_exit) != 0)
        print_warning("atexit failed, so leaks are not reported at exit");
}

const struct libgc_hooks libgc_hooks = {initialize};

/* A cycle cannot be abandoned, so `should_stop` is consulted only before it. */
GC_CALL(int, GC_try_to_collect, stop_function *should_stop) {
    allocate_prepare();
    libgc_lock();
    uintptr_t old_count = GC_gc_no;
    bool is_cancelled = GC_dont_gc || should_stop();
    libgc_unlock();
    if (is_cancelled)
        return false;
    dusk_collect();
    if (force_unmap_on_gcollect)
        dusk_trim();
    events_poll_heap_size();
    finalizers_run_or_notify();
    return GC_gc_no != old_count;
}

GC_CALL(void, GC_gcollect, void) {
    GC_try_to_collect(stop_func);
}

GC_CALL(void, GC_start_incremental_collection, void) {
    allocate_prepare();
    client_request_cycle();
}

GC_CALL(void, GC_gcollect_and_unmap, void) {
    GC_try_to_collect(never_stop);
    dusk_trim();
}

GC_CALL(int, GC_collect_a_little, void) {
    allocate_prepare();
    bool has_more = client_advance_marking();
    finalizers_run_or_notify();
    return has_more;
}

GC_CALL(void, GC_disable, void) {
    if (libgc_holds_lock())
        libgc_abort("GC_disable: called under the allocation lock, or from a callback in a pause");
    libgc_start();
    dusk_disable_collection(); /* ends a cycle in progress */
    AO_int_fetch_and_add1_full((unsigned *)&GC_dont_gc);
    dusk_enable_collection();
}

GC_CALL(void, GC_enable, void) {
    libgc_start();
    if (AO_int_fetch_and_sub1_full((unsigned *)&GC_dont_gc) == 0)
        libgc_abort(
            "GC_enable: collection is not disabled; match each call with an earlier GC_disable");
}

GC_CALL(int, GC_is_disabled, void) {
    libgc_start();
    return !client_is_collection_enabled();
}

GC_CALL(uintptr_t, GC_get_gc_no, void) {
    return GC_gc_no;
}
