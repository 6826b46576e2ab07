/* The entries are in one hash table with linear probing, which a pause reads as a single range. */
#include "gc/roots/libc_roots.h"

#include <sys/syscall.h>

#include "alloc/malloc/internal_heap.h"
#include "gc/roots/root_block.h"

static constexpr size_t MIN_CAPACITY = 16;

/* A poll may be a system call. A pause stops polling after this many entries prove to be in use. */
static constexpr size_t MAX_POLLS_IN_USE = 256;

/* A poll can miss a pointer in transit: libc's thread may have set a request's status and not yet
 * have sent its notification, or a thread in a blocking region may have dequeued a signal and not
 * yet have stored its value. Nothing reports the end of either, so an entry is removed only after
 * two polls, this far apart, have found it unused. */
static constexpr uint64_t TICK_NS = 64 * MILLISECOND;
static constexpr uint16_t GRACE_PERIOD_TICKS = 16;

struct entry {
    struct libc_root_class *class; /* null in an empty slot */
    uintptr_t inverted_key;        /* so that the key is no root, for the leak search either */
    uintptr_t word;
    uint32_t pin_count;
    uint8_t signal;
    bool is_unused;             /* as of the last poll */
    uint16_t unused_since_tick; /* wraps around, which can only delay the removal */
};

/* The smallest table is static, so that std::bad_alloc can be thrown. It is zero while not in use.
 */
static struct entry static_entries[MIN_CAPACITY];

/* Under root_blocks_lock. */
static struct {
    struct entry *entries;
    size_t capacity; /* a power of two */
    size_t count;
    size_t unpinned_count, visited_count; /* entries with no pin, and with a `visit` callback */
    size_t poll_index;
} table = {.entries = static_entries, .capacity = MIN_CAPACITY};

/* Words that only a pending signal keeps. The key is the word. */
static struct libc_root_class signal_values = {.is_cleared_by_fork = true};

static size_t get_next_index(size_t index) {
    return (index + 1) & (table.capacity - 1);
}

static size_t get_home_index(const struct libc_root_class *class, uintptr_t inverted_key) {
    constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return (inverted_key + (uintptr_t)class) * golden_ratio >>
           (64 - __builtin_ctzl(table.capacity));
}

/* Returns the entry, or the empty slot where it belongs. */
static struct entry *find_slot(const struct libc_root_class *class, uintptr_t key) {
    for (size_t index = get_home_index(class, ~key);; index = get_next_index(index)) {
        struct entry *entry = &table.entries[index];
        if (!entry->class || (entry->class == class && entry->inverted_key == ~key))
            return entry;
    }
}

/* Leaves the table as it is if memory is short. */
static void resize_table(size_t capacity) {
    struct entry *entries = capacity == MIN_CAPACITY
                                ? static_entries
                                : PRESERVE_ERRNO(internal_alloc(capacity * sizeof *entries));
    if (!entries)
        return;
    struct entry *old_entries = table.entries;
    size_t old_capacity = table.capacity;
    table.entries = entries;
    table.capacity = capacity;
    table.poll_index = 0;
    for (size_t i = 0; i < old_capacity; i++)
        if (old_entries[i].class)
            *find_slot(old_entries[i].class, ~old_entries[i].inverted_key) = old_entries[i];
    if (old_entries == static_entries)
        memset(static_entries, 0, sizeof static_entries);
    else
        internal_free(old_entries);
}

/* `delta` is 1 or -1. */
static void adjust_counts(const struct entry *entry, size_t delta) {
    table.count += delta;
    table.unpinned_count += entry->pin_count ? 0 : delta;
    table.visited_count += entry->class->visit ? delta : 0;
    AO_store(&entry->class->entry_count, entry->class->entry_count + delta);
}

/* Replaces the entry that has the same class and key, if there is one. */
static void store_entry(struct entry entry) {
    if (table.count >= table.capacity / 4 * 3)
        resize_table(2 * table.capacity);
    if (table.count + 1 >= table.capacity)
        fatal("out of memory for a root for the pointer %p, which was passed to libc",
              (void *)entry.word);
    struct entry *slot = find_slot(entry.class, ~entry.inverted_key);
    if (slot->class)
        adjust_counts(slot, -1UL);
    *slot = entry;
    adjust_counts(slot, 1);
}

/* Shifts later entries back, so that no probe sequence has a gap. */
static void erase_entry(struct entry *entry) {
    adjust_counts(entry, -1UL);
    size_t gap = (size_t)(entry - table.entries);
    size_t mask = table.capacity - 1;
    for (size_t i = get_next_index(gap); table.entries[i].class; i = get_next_index(i)) {
        size_t home = get_home_index(table.entries[i].class, table.entries[i].inverted_key);
        if (((i - home) & mask) >= ((i - gap) & mask)) {
            table.entries[gap] = table.entries[i];
            gap = i;
        }
    }
    table.entries[gap] = (struct entry){};
}

/* For an entry whose word is being replaced or removed. */
static void keep_for_signal(struct entry old) {
    if (old.signal)
        store_entry((struct entry){&signal_values, ~old.word, old.word, .signal = old.signal});
}

static bool lock_table(void) {
    if (thread_locks.held_ranks >> RANK_ROOT_BLOCKS)
        return false;
    lock_acquire(&root_blocks_lock, RANK_ROOT_BLOCKS);
    return true;
}

static void unlock_table(void) {
    size_t capacity = table.capacity;
    while (capacity > MIN_CAPACITY && table.count < capacity / 8)
        capacity /= 2;
    if (capacity != table.capacity)
        resize_table(capacity);
    lock_release(&root_blocks_lock, RANK_ROOT_BLOCKS);
}

void libc_roots_pin_for_signal(struct libc_root_class *class, uintptr_t key, uintptr_t word,
                               int signal) {
    if (!lock_table())
        return;
    struct entry old = *find_slot(class, key);
    uint8_t valid_signal = signal > 0 && signal < NSIG ? (uint8_t)signal : 0;
    store_entry((struct entry){class, ~key, word, old.pin_count + 1, .signal = valid_signal});
    if (old.word != word || old.signal != valid_signal)
        keep_for_signal(old);
    unlock_table();
}

/* Returns the entry with the table locked, or null with it unlocked. */
static struct entry *lock_entry(const struct libc_root_class *class, uintptr_t key) {
    if (!libc_roots_has_entries(class) || !lock_table())
        return nullptr;
    struct entry *entry = find_slot(class, key);
    if (entry->class)
        return entry;
    unlock_table();
    return nullptr;
}

void libc_roots_unpin(struct libc_root_class *class, uintptr_t key) {
    struct entry *entry = lock_entry(class, key);
    if (!entry)
        return;
    if (entry->pin_count == 1)
        table.unpinned_count++;
    if (entry->pin_count)
        entry->pin_count--;
    if (!entry->pin_count && !class->is_in_use && !entry->signal)
        erase_entry(entry);
    unlock_table();
}

uintptr_t libc_roots_get(struct libc_root_class *class, uintptr_t key) {
    const struct entry *entry = lock_entry(class, key);
    if (!entry)
        return 0;
    uintptr_t word = entry->word;
    unlock_table();
    return word;
}

uintptr_t libc_roots_remove(struct libc_root_class *class, uintptr_t key) {
    struct entry *entry = lock_entry(class, key);
    if (!entry)
        return 0;
    struct entry old = *entry;
    erase_entry(entry);
    keep_for_signal(old);
    unlock_table();
    return old.word;
}

/* With a null `class`, it removes the entries that a child process does not inherit. */
static void erase_matching(const struct libc_root_class *class, bool (*predicate)(uintptr_t key)) {
    if (!lock_table())
        return;
    for (size_t i = 0; i < table.capacity;) {
        struct entry *entry = &table.entries[i];
        if (entry->class && (class ? entry->class == class && predicate(~entry->inverted_key)
                                   : entry->class->is_cleared_by_fork))
            erase_entry(entry);
        else
            i++;
    }
    unlock_table();
}

void libc_roots_remove_if(struct libc_root_class *class, bool (*predicate)(uintptr_t key)) {
    if (libc_roots_has_entries(class))
        erase_matching(class, predicate);
}

static void clear_in_child(void) {
    if (table.count)
        erase_matching(nullptr, nullptr);
}

/* After base/fork.c's constructor, so that dusk's locks are free when the handler runs. */
[[gnu::constructor(102)]] static void register_fork_handler(void) {
    pthread_atfork(nullptr, nullptr, clear_in_child);
}

static bool is_in_use(const struct entry *entry, uint64_t pending_signals) {
    return (entry->signal && pending_signals & OS_SIGNAL_BIT(entry->signal)) ||
           (entry->class->is_in_use && entry->class->is_in_use(~entry->inverted_key));
}

/* A pause masks the program's signals, so rt_sigpending lists all that are pending in the process.
 */
static void poll_unpinned_entries(void) {
    uint64_t pending_signals = 0;
    OS_SYSCALL(SYS_rt_sigpending, &pending_signals, sizeof pending_signals);
    uint16_t tick = (uint16_t)(os_now_ns() / TICK_NS);
    size_t in_use_count = 0;
    for (size_t i = 0; i < table.capacity && in_use_count < MAX_POLLS_IN_USE; i++) {
        struct entry *entry = &table.entries[table.poll_index];
        /* Downwards, since erase_entry fills a slot from above: no entry is skipped. */
        table.poll_index = (table.poll_index - 1) & (table.capacity - 1);
        if (!entry->class || entry->pin_count ||
            (entry->is_unused && (uint16_t)(tick - entry->unused_since_tick) < GRACE_PERIOD_TICKS))
            continue;
        if (is_in_use(entry, pending_signals)) {
            in_use_count++;
            entry->is_unused = false;
        } else if (entry->is_unused) {
            erase_entry(entry);
        } else {
            entry->is_unused = true;
            entry->unused_since_tick = tick;
        }
    }
}

void libc_roots_visit(struct root_visitor *visitor) {
    lock_acquire(&root_blocks_lock, RANK_ROOT_BLOCKS);
    visitor->visit_range(
        (struct range){(uintptr_t)table.entries, (uintptr_t)(table.entries + table.capacity)});
    for (size_t i = 0; table.visited_count && i < table.capacity; i++) {
        const struct entry *entry = &table.entries[i];
        if (entry->class && entry->class->visit)
            entry->class->visit(~entry->inverted_key, entry->word, visitor->visit_range);
    }
    lock_release(&root_blocks_lock, RANK_ROOT_BLOCKS);
}

void libc_roots_snapshot(struct root_visitor *visitor) {
    lock_acquire(&root_blocks_lock, RANK_ROOT_BLOCKS);
    if (table.unpinned_count && !phase_is_remark())
        poll_unpinned_entries();
    unlock_table();
    libc_roots_visit(visitor);
}
