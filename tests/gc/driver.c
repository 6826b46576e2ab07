#include "driver.h"

#include <sched.h>
#include <sys/resource.h>

#undef KIB
#undef MIB

#include "base/os_thread.h"
#include "gc/barrier/dirty_pages.h"
#include "gc/barrier/satb_buffer.h"
#include "gc/barrier/uffd_wp.h"
#include "gc/cycle.h"
#include "gc/heap/gc_options.h"
#include "gc/heap/mutator.h"
#include "gc/heap/sweep.h"
#include "gc/mark/mark.h"
#include "gc/pacer/trigger.h"
#include "gc/threads/handshake.h"
#include "gc/threads/pause.h"
#include "gc/threads/stop_the_world.h"

static uintptr_t call_step(uintptr_t step, uintptr_t) {
    mutator_get_current();
    return ((bool (*)(void))step)();
}

static bool run_step(bool (*step)(void)) {
    return thread_enter_collector((uintptr_t)step, 0, call_step);
}

static bool try_start(void) {
    return cycle_try_start(CAUSE_PACED, cycle_get_count());
}

/* A pause is abandoned when a thread has no core for a few milliseconds. */
static void stop_mutators(void) {
    while (!world_stop(STOP_MUTATORS)) {
        world_resume();
        sched_yield();
    }
}

static bool enable_cards_in_pause(uintptr_t) {
    stop_mutators();
    phase.card_marking_enabled = true;
    mutators_update_barriers();
    world_resume();
    return true;
}

static bool enable_cards(void) {
    return pause_with_locks(false, enable_cards_in_pause, 0);
}

static bool are_minors_enabled;

/* Under stress=1 every cycle enables card marking. */
void driver_start(void) {
    REQUIRE(!cycle_is_marking() && !sweep_count_remaining());
    ((struct cycle_plan *)trigger_get_plan())->is_minor =
        are_minors_enabled && phase.card_marking_enabled;
    option_stress.value = are_minors_enabled;
    while (!run_step(try_start))
        sched_yield();
    option_stress.value = false;
    /* A cycle that stopped the world has planned the next one under stress too. */
    if (are_minors_enabled && !cycle_is_marking()) {
        trigger_update();
        REQUIRE(run_step(enable_cards));
    }
}

void driver_enable_minor_cycles(void) {
    are_minors_enabled = true;
    driver_start();
    driver_finish();
}

void driver_mark(void) {
    while (mark_run_slice(WORK_SLICE_NS)) {
    }
}

bool driver_try_finish(void) {
    return run_step(cycle_try_finish) && (!are_minors_enabled || run_step(enable_cards));
}

void driver_end_marking(void) {
    while (cycle_is_marking()) {
        driver_mark();
        driver_try_finish();
    }
}

void driver_finish(void) {
    driver_end_marking();
    while (sweep_count_remaining())
        sweep_run_slice();
}

static bool begin_weak_processing_in_pause(uintptr_t) {
    stop_mutators();
    satb_buffer_flush_all();
    driver_mark();
    cycle_begin_weak_processing();
    world_resume();
    return true;
}

static bool begin_weak_processing(void) {
    return pause_with_locks(false, begin_weak_processing_in_pause, 0);
}

void driver_begin_weak_processing(void) {
    REQUIRE(run_step(begin_weak_processing));
}

void driver_hold_work(void (*callback)(void)) {
    struct packet *packet = mark_queue_take(true);
    REQUIRE(packet);
    callback();
    mark_queue_push(packet);
    mark_queue_leave(&(struct mark_totals){0});
}

void driver_flush_satb_buffer(void) {
    satb_buffer_flush(mutator_get_current());
}

void driver_start_unknown_thread(void *(*function)(void *unused)) {
    REQUIRE(os_start_thread(function, nullptr));
}

bool driver_can_track_writes(void) {
    return uffd_wp_is_available();
}

bool driver_is_marking(void) {
    return cycle_is_marking();
}

bool driver_is_minor(void) {
    return phase.is_minor;
}

bool driver_is_white(uintptr_t hidden_address) {
    return slot_is_white(slot_lookup(~hidden_address));
}

bool driver_is_free(uintptr_t hidden_address) {
    return slot_get_mark(slot_lookup(~hidden_address)) == MARK_FREE;
}

bool driver_holds_lock(void) {
    return thread_locks.held_ranks;
}

bool driver_is_stop_requested(void) {
    return handshake_is_requested(thread_self);
}

bool driver_has_deferred_stop(void) {
    return dusk_thread_mutator->stop_pending || lock_has_deferred_signal();
}

void driver_exhaust_buffers(void) {
    struct mutator *self = mutator_get_current();
    dusk_enter_critical_section_(&self->fast);
    for (unsigned span_class = 0; span_class < DUSK_SPAN_CLASS_COUNT; span_class++) {
        self->fast.runs[span_class].cursor = self->fast.runs[span_class].limit;
        self->refill_cursors[span_class] =
            (struct refill_cursor){.is_open = self->refill_cursors[span_class].is_open};
    }
    dusk_leave_critical_section_(&self->fast);
}

static void set_address_space_limit(rlim_t limit_bytes) {
    struct rlimit limit;
    REQUIRE(getrlimit(RLIMIT_AS, &limit) == 0);
    limit.rlim_cur = min_size(limit_bytes, limit.rlim_max);
    REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
}

void driver_refuse_mappings(void) {
    set_address_space_limit(OS_PAGE_SIZE);
    REQUIRE(!os_map(os_get_page_size()));
}

void driver_allow_mappings(void) {
    set_address_space_limit(RLIM_INFINITY);
}

/* After one failure, the packet pool does not call mmap again until a cycle has ended. */
void driver_exhaust_packets(size_t spare_count) {
    driver_refuse_mappings();
    struct packet *packets = nullptr;
    for (struct packet *packet; (packet = mark_queue_allocate_packet(PACKET_OF_GREYS));) {
        packet->next = packets;
        packets = packet;
    }
    driver_allow_mappings();
    for (; spare_count && packets; spare_count--) {
        struct packet *packet = packets;
        packets = packet->next;
        mark_queue_free_packet(packet);
    }
}

void driver_run_dirty_page_pass(void) {
    dirty_pages_queue_pass(true);
    driver_mark();
}

void driver_protect_page(const void *page) {
    struct range pages = {align_down((uintptr_t)page, os_get_page_size()), 0};
    pages.high = pages.low + os_get_page_size();
    struct dirty_page_list dirty;
    uffd_wp_take_dirty_pages(pages, pages, &dirty);
    REQUIRE(dirty.count == 1);
}
