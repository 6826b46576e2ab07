#include "alloc/malloc/stats/report.h"

#include <dusk/stats.h>
#include <pthread.h>
#include <string.h>

#include "alloc/malloc/background_thread.h"
#include "alloc/malloc/malloc_options.h"
#include "base/fatal.h"
#include "base/libc.h"
#include "base/os.h"
#include "base/output.h"

/* Both are atomic. */
static AO_t has_thread;
static AO_t has_warned;

static long write_report(long descriptor, void *) {
    char text[DUSK_STATS_TEXT_MAX];
    bool is_json = option_get(&option_stats) == REPORT_JSON;
    return output_write(
        descriptor, text,
        dusk_format_heap_stats(text, sizeof text, is_json ? DUSK_STATS_JSON : DUSK_STATS_TEXT));
}

static void emit_report(void) {
    const char *pattern = option_get_path(&option_stats_file);
    if (!pattern) {
        write_report(STDERR_FILENO, nullptr);
        return;
    }
    char path[OUTPUT_PATH_SIZE];
    long error = output_replace(pattern, path, write_report, nullptr);
    if (error && !AO_swap_full(&has_warned, true))
        print_warning("cannot write stats_file %s: %s", path, libc_describe_error((int)-error));
}

static bool needs_thread(void) {
    return option_get(&option_stats_interval) != OPTION_OFF;
}

/* After pthread_exit the main thread stays a zombie, and this thread must not keep the process
 * alive. */
static bool is_last_thread(void) {
    char status[4096];
    return os_read_file("/proc/self/status", status, sizeof status) &&
           strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t2\n");
}

static void *report_at_intervals(void *unused) {
    pthread_setname_np(pthread_self(), "dusk-stats");
    for (size_t interval_ns;
         (interval_ns = option_get(&option_stats_interval)) != OPTION_OFF && !is_last_thread();) {
        os_sleep(interval_ns);
        emit_report();
    }
    AO_store(&has_thread, false);
    return unused;
}

/* A daemon may sleep before it allocates, so this cannot wait for a poll. It is registered late, so
 * it runs after the handlers of base/fork.c. */
static void restart_in_child(void) {
    AO_store(&has_thread, needs_thread() && !thread_locks.held_ranks &&
                              background_thread_start(report_at_intervals));
}

void stats_report_poll(uintptr_t caller) {
    if (UNLIKELY(needs_thread()) && !AO_load(&has_thread) && background_thread_can_start(caller) &&
        AO_compare_and_swap(&has_thread, false, true) &&
        !background_thread_start(report_at_intervals))
        print_warning("stats_interval has no effect: cannot start a thread");
}

__attribute__((constructor(102))) static void register_fork_handler(void) {
    pthread_atfork(nullptr, nullptr, restart_in_child);
}

__attribute__((destructor(101))) static void report_at_exit(void) {
    options_load();
    if (option_get(&option_stats) || option_get(&option_stats_file))
        emit_report();
}
