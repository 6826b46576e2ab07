/* Roots for pointers that the program has passed to libc, which keeps them in malloc memory or in
 * the kernel. The interposers in compat/libc/ add and remove them.
 *
 * An entry is identified by its class and a key, and holds one word and a pin count. It is a root
 * while it is pinned, while its class's `is_in_use` returns true, and while its signal is pending.
 * After either of the last two it remains for about a second.
 *
 * No function here starts the collector or changes errno. In a signal handler that has interrupted
 * the holder of root_blocks_lock, or of a lock of higher rank, each does nothing. */
#pragma once

#include "gc/heap/span.h"
#include "gc/roots/root_provider.h"

/* The callbacks run in a pause, under root_blocks_lock. Both are optional. */
struct libc_root_class {
    /* Visits further roots that the entry describes. */
    void (*visit)(uintptr_t key, uintptr_t word, range_visitor *visit);

    /* For a use whose end no call reports. Cycles poll it once the entry is unpinned. */
    bool (*is_in_use)(uintptr_t key);

    bool is_cleared_by_fork; /* the child does not inherit what the entries stand for */
    AO_t entry_count;        /* written under root_blocks_lock */
};

/* Whether `pointer` is in, or just past, a span of the collected heap. */
static inline bool libc_roots_is_collected(const void *pointer) {
    uintptr_t address = pointer_strip_tag((uintptr_t)pointer);
    return gc_span_lookup(address) || gc_span_lookup(address - 1);
}

/* Takes no lock. It sees every entry whose addition happens before the call. */
static inline bool libc_roots_has_entries(const struct libc_root_class *class) {
    return AO_load(&class->entry_count);
}

/* Creates the entry or replaces its word, and adds a pin. If `signal` is not 0, the word may be
 * sent with that signal, and outlives the entry for as long as the signal is pending in the
 * process. Aborts if memory is short. */
void libc_roots_pin_for_signal(struct libc_root_class *class, uintptr_t key, uintptr_t word,
                               int signal);

static inline void libc_roots_pin(struct libc_root_class *class, uintptr_t key, uintptr_t word) {
    libc_roots_pin_for_signal(class, key, word, 0);
}

/* Removes one pin. Does nothing if there is no such entry. */
void libc_roots_unpin(struct libc_root_class *class, uintptr_t key);

/* Both return the entry's word, or 0 if there is no such entry. The second ignores its pins. */
uintptr_t libc_roots_get(struct libc_root_class *class, uintptr_t key);
uintptr_t libc_roots_remove(struct libc_root_class *class, uintptr_t key);

/* `predicate` runs under root_blocks_lock. */
void libc_roots_remove_if(struct libc_root_class *class, bool (*predicate)(uintptr_t key));

/* The provider's two functions. */
void libc_roots_visit(struct root_visitor *visitor);
void libc_roots_snapshot(struct root_visitor *visitor);
