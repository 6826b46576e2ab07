/* leaks=1: the report at exit. */
#include <dusk/malloc.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "alloc/malloc/malloc_options.h"
#include "base/libc.h"
#include "base/os.h"
#include "gc/collector.h"
#include "gc/threads/thread.h"
#include "profile/leak_search.h"

static constexpr size_t MAX_GROUPS = 50;
static constexpr size_t MAX_FRAMES = 12;
static constexpr int MIN_SAVED_DESCRIPTOR = 500;

/* A duplicate, since GNU's tools close stderr at exit, and a data file may reuse its descriptor.
 * Written by the constructor, and in the child of a fork. */
static int saved_stderr = -1;
static struct stat stderr_file;

static int output_descriptor = STDERR_FILENO;
#define PRINT_REPORT_LINE(...) print_line_to(output_descriptor, "dusk: " __VA_ARGS__)

struct group {
    struct leak leak;
    size_t count;
};

static size_t get_group_bytes(const struct group *group) {
    return group->count * group->leak.record.size;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_leaks(const void *first, const void *second) {
    const struct leak *left = first, *right = second;
    const struct allocation_site *left_site = left->record.site, *right_site = right->record.site;
    return COMPARE(left->is_indirect, right->is_indirect) ?: COMPARE(left->record.size, right->record.size) ?:
           COMPARE(left_site->depth, right_site->depth) ?: memcmp(left_site->frames, right_site->frames, left_site->depth * WORD_SIZE);
}

/* Direct leaks come first, since they are the ones to fix. */
static bool is_reported_before(const struct group *left, const struct group *right) {
    return left->leak.is_indirect != right->leak.is_indirect
               ? right->leak.is_indirect
               : get_group_bytes(left) > get_group_bytes(right);
}

static const char *get_plural_suffix(size_t count) {
    return count == 1 ? "" : "s";
}

static void print_group(const struct group *group, struct symbol_cache **symbols) {
    const struct sample_record *record = &group->leak.record;
    PRINT_REPORT_LINE("%zu byte%s in %zu block%s of %zu%s, from", get_group_bytes(group),
                      get_plural_suffix(get_group_bytes(group)), group->count,
                      get_plural_suffix(group->count), record->size,
                      group->leak.is_indirect ? " that only leaked blocks reach" : "");
    size_t first_frame = site_count_allocator_frames(record->site, symbols);
    for (size_t i = first_frame; i < min_size(record->site->depth, first_frame + MAX_FRAMES); i++)
        print_line_to(
            output_descriptor, "    %s",
            symbolizer_describe(symbols, record->site->frames[i], (char[SYMBOL_TEXT_SIZE]){0}));
}

static void print_leaks(struct leak_list leaks) {
    static struct group top_groups[MAX_GROUPS + 1];
    size_t group_count = 0, total_bytes = 0;
    qsort(leaks.items, leaks.count, sizeof *leaks.items, compare_leaks);
    for (size_t next = 0; next < leaks.count; group_count++) {
        struct group group = {leaks.items[next], 0};
        for (; next < leaks.count && compare_leaks(&group.leak, &leaks.items[next]) == 0; next++)
            group.count++;
        total_bytes += get_group_bytes(&group);
        size_t index = min_size(group_count, MAX_GROUPS);
        for (; index && is_reported_before(&group, &top_groups[index - 1]); index--)
            top_groups[index] = top_groups[index - 1];
        top_groups[index] = group;
    }
    PRINT_REPORT_LINE("%s (process %d) leaked %zu byte%s in %zu block%s",
                      program_invocation_short_name, getpid(), total_bytes,
                      get_plural_suffix(total_bytes), leaks.count, get_plural_suffix(leaks.count));
    struct symbol_cache *symbols = nullptr;
    for (size_t i = 0; i < min_size(group_count, MAX_GROUPS); i++)
        print_group(&top_groups[i], &symbols);
    symbolizer_close(symbols);
    if (group_count > MAX_GROUPS)
        PRINT_REPORT_LINE("and %zu more group%s", group_count - MAX_GROUPS,
                          get_plural_suffix(group_count - MAX_GROUPS));
}

/* The program may have closed the descriptor and reused its number. */
static bool has_saved_stderr(void) {
    struct stat current;
    return saved_stderr >= 0 && PRESERVE_ERRNO(fstat(saved_stderr, &current)) == 0 &&
           current.st_dev == stderr_file.st_dev && current.st_ino == stderr_file.st_ino;
}

static uintptr_t find_leaks(uintptr_t result, uintptr_t) {
    /* The cached mappings of freed huge blocks would be scanned as roots. */
    dusk_trim();
    *(struct leak_list *)result = leak_search_run();
    return 0;
}

/* Both paths flush the streams. */
[[noreturn]] static void exit_with_status(int status) {
    if (LIBC_EXIT_RESUMES)
        exit(status);
    (void)fflush(nullptr);
    _exit(status);
}

static NOINLINE void print_report(struct leak_list leaks) {
    if (has_saved_stderr())
        output_descriptor = saved_stderr;
    if (leaks.error)
        PRINT_REPORT_LINE("cannot look for leaks in %s (process %d): %s",
                          program_invocation_short_name, getpid(), leaks.error);
    else if (leaks.count)
        print_leaks(leaks);
    else
        PRINT_REPORT_LINE("%s (process %d) has no leaks", program_invocation_short_name, getpid());
    if ((leaks.error || leaks.count) && option_get(&option_leak_status))
        exit_with_status((int)option_get(&option_leak_status));
}

static void report_leaks(void) {
    struct leak_list leaks = {.error = "a signal handler called exit"};
    if (!thread_locks.held_ranks) {
        collector_start();
        thread_enter_collector((uintptr_t)&leaks, 0, find_leaks);
    }
    print_report(leaks);
}

/* A handler that is registered now runs after every module's destructors, and below few frames,
 * whose unused slots could hold stale pointers. */
__attribute__((destructor(101))) static void schedule_report(void) {
    if (option_get(&option_leaks) && (!LIBC_EXIT_RESUMES || atexit(report_leaks) != 0))
        report_leaks();
}

/* A daemon must not keep its parent's pipe open. */
static void close_saved_stderr(void) {
    if (has_saved_stderr())
        close(saved_stderr);
    saved_stderr = -1;
}

/* Settings are otherwise read at first use, so that a program may still change its environment. */
__attribute__((constructor(102))) static void init_leak_report(void) {
    const char *settings = secure_getenv("DUSK_OPTIONS");
    if (settings && strcasestr(settings, "leak"))
        options_load();
    if (option_get(&option_leak_status))
        AO_store(&option_leaks.value, true);
    static const char freeze_reason[] =
        "it can be set only in the environment that the program starts in";
    option_freeze(&option_leaks, freeze_reason);
    if (!option_get(&option_leaks))
        option_freeze(&option_leak_status, freeze_reason);
    sample_records_have_leak_report = true;
    if (option_get(&option_leaks) && PRESERVE_ERRNO(fstat(STDERR_FILENO, &stderr_file)) == 0) {
        saved_stderr = PRESERVE_ERRNO(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, MIN_SAVED_DESCRIPTOR));
        pthread_atfork(nullptr, nullptr, close_saved_stderr);
    }
}
