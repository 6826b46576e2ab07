#include "compat/libgc/roots.h"

#include <link.h>

#include "compat/libgc/abi.h"
#include "compat/libgc/library.h"
#include "compat/libgc/range_set.h"

typedef int module_predicate(const char *module_path, void *start, size_t size);

/* Under the lock. */
static struct range_set added_ranges, excluded_ranges;
static module_predicate *has_static_roots;
static dusk_tracer *added_tracer;

THREAD_LOCAL dusk_tracer *roots_current_tracer;

/* As in libgc on Linux, it excludes the executable's globals too, and each collection reads it. */
GC_PUBLIC_SETTING(int, no_dls, 0);

/* libgc's private state, of which clients know only the four arrays of free lists. Those are always
 * empty here, so a client that pops from them falls back on a call. */
static constexpr size_t ARRAYS_BYTES = 0x2c9f0;
static constexpr size_t FREE_LIST_COUNT = 129;
DUSK_API void *GC_arrays[ARRAYS_BYTES / WORD_SIZE];
void *GC_arrays[ARRAYS_BYTES / WORD_SIZE];
GC_VARIABLE(void **const, GC_objfreelist_ptr) = GC_arrays;
GC_VARIABLE(void **const, GC_aobjfreelist_ptr) = GC_arrays + FREE_LIST_COUNT;
GC_VARIABLE(void **const, GC_uobjfreelist_ptr) = GC_arrays + 2 * FREE_LIST_COUNT;
GC_VARIABLE(void **const, GC_auobjfreelist_ptr) = GC_arrays + 3 * FREE_LIST_COUNT;

struct subtraction {
    struct range remainder;
    void (*visit)(struct range);
};

static void subtract_range(struct range excluded, void *argument) {
    struct subtraction *subtraction = argument;
    struct range *remainder = &subtraction->remainder;
    if (remainder->low < excluded.low)
        subtraction->visit((struct range){remainder->low, excluded.low});
    remainder->low = max_size(remainder->low, excluded.high);
}

static void visit_unless_excluded(struct range range, void (*visit)(struct range)) {
    struct subtraction subtraction = {range, visit};
    range_set_for_each(&excluded_ranges, range.high, subtract_range, &subtraction);
    if (subtraction.remainder.low < range.high)
        visit(subtraction.remainder);
}

void roots_filter_globals(const char *module_path, struct range globals,
                          void (*visit)(struct range)) {
    if (GC_no_dls || (has_static_roots && !has_static_roots(module_path, (void *)globals.low,
                                                            globals.high - globals.low)))
        return;
    if (range_contains(globals, (uintptr_t)GC_arrays)) {
        visit_unless_excluded((struct range){globals.low, (uintptr_t)GC_arrays}, visit);
        globals.low = (uintptr_t)GC_arrays + ARRAYS_BYTES;
    }
    visit_unless_excluded(globals, visit);
}

GC_CALL(void, GC_register_has_static_roots_callback, module_predicate *predicate) {
    has_static_roots = predicate;
}

/* As in libgc, the range is widened to whole words. */
GC_CALL(void, GC_exclude_static_roots, uintptr_t low, uintptr_t high) {
    if (low >= high)
        return;
    libgc_lock();
    range_set_add(&excluded_ranges,
                  (struct range){align_down(low, WORD_SIZE),
                                 align_up(min_size(high, PTRDIFF_MAX), WORD_SIZE)});
    libgc_unlock();
}

static void remove_ranges(struct range_set *set, struct range bounds) {
    if (!libgc_is_started())
        return;
    libgc_lock();
    range_set_remove_inside(set, bounds);
    libgc_unlock();
}

GC_CALL(void, GC_clear_exclusion_table, void) {
    remove_ranges(&excluded_ranges, (struct range){0, UINTPTR_MAX});
}

static int contains_global(struct dl_phdr_info *module, size_t, void *address) {
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W &&
            (uintptr_t)address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

/* libgc calls the globals of modules temporary roots, since each collection finds them again. */
GC_CALL(int, GC_is_tmp_root, void *address) {
    return !GC_no_dls && dl_iterate_phdr(contains_global, address);
}

/* Clients chain to the function that they replace. In libgc it pushes the threads' stacks. */
static void push_nothing(void) {
}

GC_VARIABLE(callback_function *, GC_push_other_roots) = push_nothing;
GC_ACCESSORS(callback_function *, push_other_roots, GC_push_other_roots);

void roots_call_pusher(dusk_tracer *tracer) {
    callback_function *pusher = GC_push_other_roots;
    roots_current_tracer = tracer;
    if (pusher)
        pusher();
    roots_current_tracer = nullptr;
}

GC_CALL(void, GC_push_all_eager, const char *low, const char *high) {
    if (roots_current_tracer && low && low < high)
        dusk_trace_range(roots_current_tracer, low, (size_t)(high - low));
}

GC_CALL(void, GC_push_all, const char *low, const char *high) {
    GC_push_all_eager(low, high);
}

GC_CALL(void, GC_push_conditional, const char *low, const char *high, int) {
    GC_push_all_eager(low, high);
}

GC_CALL(void, GC_add_roots, uintptr_t low, uintptr_t high) {
    if (!low || low >= high)
        return;
    libgc_lock();
    range_set_add(&added_ranges, (struct range){low, high});
    libgc_unlock();
}

GC_CALL(void, GC_remove_roots, uintptr_t low, uintptr_t high) {
    remove_ranges(&added_ranges, (struct range){low, high});
}

GC_CALL(void, GC_clear_roots, void) {
    GC_remove_roots(0, UINTPTR_MAX);
}

static void report_range(struct range range) {
    dusk_trace_range(added_tracer, (const void *)range.low, range.high - range.low);
}

static void report_unless_excluded(struct range range, void *) {
    visit_unless_excluded(range, report_range);
}

void roots_report_added(dusk_tracer *tracer) {
    added_tracer = tracer;
    range_set_for_each(&added_ranges, UINTPTR_MAX, report_unless_excluded, nullptr);
}
