#include "compat/libgc/settings.h"

#include <stdio.h>

#include "base/options/option_text.h"
#include "compat/libgc/abi.h"
#include "compat/libgc/debug/diagnostics.h"
#include "compat/libgc/library.h"
#include "compat/libgc/pending_settings.h"
#include "gc/client/cycles.h"
#include "gc/client/heap.h"
#include "gc/heap/gc_options.h"

typedef void warn_function(const char *format, uintptr_t argument);

int GC_dont_gc;
GC_VARIABLE(int, GC_parallel);
GC_VARIABLE(size_t, GC_free_space_divisor) = DEFAULT_DIVISOR;

/* Atomic. */
static AO_t requested_marker_count; /* by GC_set_markers_count, or 0 */
static AO_t has_started_markers;

static void change_setting(enum setting setting, size_t value) {
    if (setting == SETTING_DIVISOR)
        GC_free_space_divisor = value;
    pending_settings_set(setting, value);
    if (libgc_is_started() && !libgc_holds_lock())
        pending_settings_apply();
}

#define UNITS(letter, size)               \
    {letter, size}, {letter "B", size}, { \
        letter "iB", size                 \
    }

static const struct option_keyword no_words[] = {{0}};
static const struct option_keyword no_unit[] = {{"", 1}, {0}};
static const struct option_syntax size_syntax = {
    "a whole number of bytes, or of K, M or G", no_words,
    (const struct option_keyword[]){
        {"", 1}, {"B", 1}, UNITS("K", KIB), UNITS("M", MIB), UNITS("G", KIB *MIB), {0}},
    0, PTRDIFF_MAX};
static const struct option_syntax count_syntax = {"1 to 1024", no_words, no_unit, 1, 1024};
static const struct option_syntax boolean_syntax = {
    "0 or 1",
    (const struct option_keyword[]){
        {"off", 0}, {"on", 1}, {"false", 0}, {"true", 1}, {"no", 0}, {"yes", 1}, {0}},
    no_unit, 0, 1};

void settings_poll_variables(void) {
    if (UNLIKELY(GC_free_space_divisor != pending_settings_get(SETTING_DIVISOR)))
        change_setting(SETTING_DIVISOR, max_size(GC_free_space_divisor, 1));
}

void settings_start_markers(void) {
    libgc_start();
    if (libgc_holds_lock() || AO_swap_full(&has_started_markers, true))
        return;
    if (AO_load(&requested_marker_count) && !pending_settings_get(SETTING_MARKERS))
        change_setting(SETTING_MARKERS, AO_load(&requested_marker_count));
    GC_parallel = (int)client_start_workers();
}

GC_CALL(void, GC_start_mark_threads, void) {
    settings_start_markers();
}

GC_ALIAS(GC_allow_register_threads, GC_start_mark_threads);

void settings_read_environment(void) {
    static const struct {
        const char *name;
        const struct option_syntax *syntax;
    } variables[SETTING_COUNT] = {
        [SETTING_INITIAL_HEAP] = {"GC_INITIAL_HEAP_SIZE", &size_syntax},
        [SETTING_MAXIMUM_HEAP] = {"GC_MAXIMUM_HEAP_SIZE", &size_syntax},
        [SETTING_DIVISOR] = {"GC_FREE_SPACE_DIVISOR", &count_syntax},
        [SETTING_MARKERS] = {"GC_MARKERS", &count_syntax},
    };
    size_t value = 0;
    settings_poll_variables();
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        if (option_read_variable(variables[setting].name, variables[setting].syntax, &value))
            change_setting(setting, value);
    /* libgc's default applies unless the user has set GOGC. */
    if (!option_was_set("GOGC"))
        change_setting(SETTING_DIVISOR, pending_settings_get(SETTING_DIVISOR));
    pending_settings_apply();
    if (option_read_variable("GC_DONT_GC", &boolean_syntax, &value) && value)
        GC_dont_gc++;
    if (option_read_variable("GC_FIND_LEAK", &boolean_syntax, &value) && value)
        GC_find_leak = true;
}

GC_CALL(void, GC_set_max_heap_size, size_t size) {
    change_setting(SETTING_MAXIMUM_HEAP, size);
}

GC_CALL(void, GC_set_free_space_divisor, size_t divisor) {
    change_setting(SETTING_DIVISOR, max_size(divisor, 1));
}

GC_CALL(size_t, GC_get_free_space_divisor, void) {
    return GC_free_space_divisor;
}

GC_CALL(void, GC_set_markers_count, unsigned count) {
    AO_store(&requested_marker_count, min_size(count, count_syntax.max_value));
    if (count && AO_load(&has_started_markers))
        change_setting(SETTING_MARKERS, AO_load(&requested_marker_count));
}

size_t settings_get_heap_bytes(void) {
    return max_size(client_get_heap_stats().resident_bytes,
                    pending_settings_get(SETTING_INITIAL_HEAP));
}

/* Maps no memory. It delays cycles until the heap has grown by increment_bytes. */
GC_CALL(int, GC_expand_hp, size_t increment_bytes) {
    libgc_start();
    size_t size = settings_get_heap_bytes();
    size_t max_bytes = pending_settings_get(SETTING_MAXIMUM_HEAP) ?: (size_t)1 << ADDRESS_BITS;
    if (increment_bytes > saturating_sub(max_bytes, size))
        return false;
    change_setting(SETTING_INITIAL_HEAP, size + increment_bytes);
    return true;
}

static void print_message(const char *format, uintptr_t argument) {
    fprintf(stderr, format, argument);
}

static warn_function *warn = print_message;
GC_ACCESSORS(warn_function *, warn_proc, warn);

GC_CALL(void, GC_ignore_warn_proc, const char *, uintptr_t) {
}

void settings_warn(const char *format, uintptr_t argument) {
    warn(format, argument);
}
