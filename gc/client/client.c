#include "gc/client/client.h"

#include <dusk/barrier.h>
#include <sched.h>
#include <string.h>

#include "base/os.h"
#include "gc/mark/mark.h"
#include "gc/roots/providers.h"
#include "gc/threads/stop_the_world.h"

static constexpr size_t MIN_REPORTED_CAPACITY = 64 * KIB / WORD_SIZE;

/* Under the world lock. */
static struct {
    const struct gc_client *callbacks;
    void *conservative_object; /* a root, so that one always exists: see client.h */

    /* The words that after_stop or end_marking has reported. after_stop cannot run as a root
     * provider: a pause may read the roots several times, and the bounds of the threads' stacks are
     * known only once it has run. */
    uintptr_t *reported_words;
    size_t reported_count, reported_capacity;
    bool is_ending_marking;
    bool has_overflowed; /* a word from after_stop did not fit */
} client;

static bool try_grow_reported_words(void) {
    size_t capacity = max_size(2 * client.reported_capacity, MIN_REPORTED_CAPACITY);
    uintptr_t *words = os_map(capacity * WORD_SIZE);
    if (!words)
        return false;
    if (client.reported_words) {
        memcpy(words, client.reported_words, client.reported_count * WORD_SIZE);
        os_unmap(client.reported_words, client.reported_capacity * WORD_SIZE);
    }
    client.reported_words = words;
    client.reported_capacity = capacity;
    return true;
}

static void shade_reported_words(void) {
    for (size_t index = 0; index < client.reported_count; index += PACKET_WORD_CAPACITY)
        mark_shade_words(client.reported_words + index,
                         min_size(client.reported_count - index, PACKET_WORD_CAPACITY));
    client.reported_count = 0;
}

/* Without memory, end_marking's words are shaded early, which can only postpone a finalizer. */
static bool try_free_capacity(void) {
    if (try_grow_reported_words())
        return true;
    if (client.is_ending_marking)
        shade_reported_words();
    else
        client.has_overflowed = true;
    return client.is_ending_marking;
}

static void append_readable_words(struct range words) {
    size_t first_page = 0;
    size_t end_page = 0;
    gc_span_get_bounds(&first_page, &end_page);
    const struct range heap = {first_page << PAGE_SHIFT, end_page << PAGE_SHIFT};
    for (uintptr_t address = words.low; address < words.high; address += WORD_SIZE) {
        if (UNLIKELY(client.reported_count == client.reported_capacity) && !try_free_capacity())
            return;
        uintptr_t word = pointer_strip_tag(*(const dusk_word *)address);
        client.reported_words[client.reported_count] = word;
        client.reported_count += range_contains(heap, word);
    }
}

static void append_words(struct range words, void *) {
    memory_visit_block(words, append_readable_words);
}

static void collect_reported_words(void (*callback)(dusk_tracer *tracer)) {
    client.reported_count = 0;
    callback(&(dusk_tracer){append_words, nullptr});
}

static void forward_words(struct range words, void *visitor) {
    memory_visit_block(words, ((const struct root_visitor *)visitor)->visit_range);
}

static void visit_client_roots(struct root_visitor *visitor) {
    visitor->visit_range((struct range){(uintptr_t)&client.conservative_object,
                                        (uintptr_t)(&client.conservative_object + 1)});
    visitor->visit_range(
        (struct range){(uintptr_t)client.reported_words,
                       (uintptr_t)client.reported_words + client.reported_count * WORD_SIZE});
    client.callbacks->report_roots(&(dusk_tracer){forward_words, visitor});
}

static void notify_before_stop(void) {
    client.callbacks->before_stop();
}

/* A lost root abandons the pause, so the array keeps twice the capacity that it has needed. The
 * callback cannot simply be repeated: a client may pair it with before_stop. */
static void notify_after_stop(bool is_complete) {
    if (!is_complete) {
        client.callbacks->after_stop(nullptr);
        return;
    }
    client.has_overflowed = false;
    collect_reported_words(client.callbacks->after_stop);
    if (client.has_overflowed)
        world_abandon_stop();
    else if (client.reported_count > client.reported_capacity / 2)
        try_grow_reported_words();
}

void client_observe_stops(bool is_enabled) {
    static struct stop_observer observer;
    observer =
        (struct stop_observer){notify_before_stop, notify_after_stop,
                               client.callbacks->before_resume, client.callbacks->after_resume};
    world_set_stop_observer(is_enabled ? &observer : nullptr);
}

bool client_allows_paced_cycle(void) {
    return !client.callbacks || client.callbacks->allows_paced_cycle();
}

void client_register(const struct gc_client *callbacks, void *conservative_object) {
    static const struct root_provider provider = {ROOT_CLIENT, visit_client_roots, nullptr};
    if (!try_grow_reported_words())
        fatal("out of memory: cannot map %zu bytes to start the libgc compatibility layer",
              MIN_REPORTED_CAPACITY * WORD_SIZE);
    client.callbacks = callbacks;
    client.conservative_object = conservative_object;
    root_providers_add(&provider);
    module_roots_set_filter(callbacks->filter_globals);
    client_observe_stops(true);
}

void client_end_marking(void) {
    if (client.callbacks) {
        client.is_ending_marking = true;
        collect_reported_words(client.callbacks->end_marking);
        client.is_ending_marking = false;
        client_drain_mark_queue();
    }
}

bool client_is_unmarked(uintptr_t address) {
    return slot_is_white(slot_lookup(address));
}

void client_drain_mark_queue(void) {
    shade_reported_words();
    while (!mark_queue_is_drained())
        if (!mark_run_slice(MILLISECOND))
            sched_yield();
}
