/* The process is deadlocked if every machine sleeps with nothing to wake it, and it has no thread
 * beside those and dusk's own. One sample proves nothing, since threads change while it is taken.
 * But each sleep is counted before it begins, and a thread that wakes a machine does so before it
 * sleeps itself. So if two samples find all asleep and the same count, no thread ran between them.
 *
 * At the thread limit, ready goroutines do not prevent a deadlock, and a thread that waits on a
 * private futex without a timeout counts as asleep, with its CPU time as its count. A signal
 * handler can still end such a wait, and the OS's limit can be transient, so those two cases must
 * last for UNCERTAIN_TIMEOUT_NS. */
#include "runtime/sched/monitor/deadlock.h"

#include <dusk/goroutine.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/os_thread.h"
#include "base/procfs.h"
#include "gc/workers.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/worker_request.h"

constexpr uint64_t SAMPLE_INTERVAL_NS = 90 * MILLISECOND;
constexpr uint64_t UNCERTAIN_TIMEOUT_NS = 3 * SECOND;

static bool (*deadlock_hook)(void);
static AO_t is_in_hook;

struct sample {
    uint64_t activity_count; /* 0 if a thread may still run */
    bool has_external_thread;
    bool has_futex_waiter;
};

/* The last sample of one of the two checks, and its thread's alone. */
struct history {
    struct sample sample;
    uint64_t sampled_ns;
    uint64_t changed_ns;
};

/* The file holds the number of the system call, and then its arguments. */
static bool waits_on_private_futex(const struct machine *machine) {
    char text[160];
    (void)snprintf(text, sizeof text, "/proc/self/task/%d/syscall", machine->id);
    if (machine->thread->is_collecting || !os_read_file(text, text, sizeof text))
        return false;
    enum { NUMBER, ADDRESS, OPERATION, VALUE, TIMEOUT, FIELD_COUNT };
    unsigned long fields[FIELD_COUNT];
    char *cursor = text;
    for (size_t i = 0; i < FIELD_COUNT; i++)
        fields[i] = strtoul(cursor, &cursor, 0);
    unsigned operation = (unsigned)fields[OPERATION] & ~FUTEX_CLOCK_REALTIME;
    return fields[NUMBER] == SYS_futex && !fields[TIMEOUT] &&
           (operation == FUTEX_WAIT_PRIVATE || operation == FUTEX_WAIT_BITSET_PRIVATE);
}

/* The kernel derives the id of a thread's CPU clock from the thread's id. */
static uint64_t get_thread_cpu_ns(pid_t id) {
    constexpr unsigned PER_THREAD_SCHEDULER_CLOCK = 6;
    struct timespec time = {};
    clock_gettime((clockid_t)(~(unsigned)id << 3 | PER_THREAD_SCHEDULER_CLOCK), &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static bool sleeps_indefinitely(const struct machine *machine, bool is_at_limit) {
    if (AO_int_load_acquire(&machine->note) != NOTE_SLEEPING)
        return false;
    if (!machine_is_worker(machine))
        return machine->sleeps_without_deadline;
    return is_at_limit ? AO_ptr_load(&machine->pinned_goroutine) != nullptr
                       : !AO_ptr_load(&machine->current);
}

static bool scheduler_may_progress(bool is_at_limit) {
    if (processors_get_earliest_timer() < INT64_MAX || poller_has_waiters())
        return true;
    return is_at_limit ? !idle_has_all_processors() || !processors_have_work()
                       : processors_have_work() || worker_request_is_pending();
}

static struct sample take_sample(bool is_at_limit) {
    struct sample sample = {.activity_count = 1};
    bool has_scheduler = processors_are_started();
    size_t thread_count = workers_get_count() + has_scheduler; /* the thread spawner */
    bool has_main_thread = false;
    FOR_EACH_MACHINE(machine) {
        unsigned kind = AO_int_load_acquire(&machine->kind);
        thread_count += kind != MACHINE_FREE && kind != MACHINE_SPAWNER;
        if (kind != MACHINE_EXTERNAL && kind != MACHINE_WORKER)
            continue;
        if (!sleeps_indefinitely(machine, is_at_limit)) {
            if (!is_at_limit || !AO_ptr_load(&machine->current) || !waits_on_private_futex(machine))
                return (struct sample){};
            sample.has_futex_waiter = true;
            sample.activity_count += get_thread_cpu_ns(machine->id);
        }
        sample.activity_count += AO_load(&machine->sleep_count);
        sample.has_external_thread |= kind == MACHINE_EXTERNAL;
        has_main_thread |= machine->id == getpid();
    }
    /* The main thread remains as a zombie after its end. */
    if ((has_scheduler && scheduler_may_progress(is_at_limit)) ||
        (!has_main_thread && procfs_get_thread_state(getpid()) != 'Z') ||
        procfs_count_threads() != thread_count + !has_main_thread)
        return (struct sample){};
    return sample;
}

/* Returns for how long no thread has run, or 0 if one may have or no sample is due. */
static uint64_t measure_inactivity_ns(struct history *history, bool is_at_limit) {
    uint64_t now_ns = os_now_ns();
    if (now_ns - history->sampled_ns < SAMPLE_INTERVAL_NS)
        return 0;
    struct sample sample = take_sample(is_at_limit);
    if (!sample.activity_count || sample.activity_count != history->sample.activity_count)
        history->changed_ns = now_ns;
    history->sample = sample;
    history->sampled_ns = now_ns;
    return now_ns - history->changed_ns;
}

static void record_if_live(struct goroutine *goroutine, void *has_live) {
    *(bool *)has_live |= goroutine_is_live(goroutine);
}

void dusk_set_deadlock_hook(bool (*hook)(void)) {
    AO_ptr_store_release(&deadlock_hook, hook);
}

[[noreturn]] static void abort_with_dump(void) {
    dusk_dump_goroutines(STDERR_FILENO);
    abort();
}

[[noreturn]] static void report_deadlock(void) {
    print_line(
        "dusk: fatal: deadlock: every goroutine and thread waits, and nothing can wake them");
    abort_with_dump();
}

/* These two run the program's code, which sysmon must not: no cycle scans its stack. */
static void *call_hook(void *hook) {
    thread_attach();
    if (!((bool (*)(void))hook)())
        report_deadlock();
    AO_store_release(&is_in_hook, false);
    return nullptr;
}

static void *exit_process(void *) {
    thread_attach();
    exit(0);
}

static bool try_start_hook(void) {
    bool (*hook)(void) = AO_ptr_load_acquire(&deadlock_hook);
    return hook && !AO_swap_full(&is_in_hook, true) && os_start_thread(call_hook, (void *)hook);
}

void deadlock_check(void) {
    static struct history history;
    if (!measure_inactivity_ns(&history, false))
        return;
    bool has_waiter = history.sample.has_external_thread;
    goroutine_for_each(record_if_live, &has_waiter);
    if (!has_waiter)
        (void)os_start_thread(exit_process, nullptr); /* the next check retries */
    else if (!try_start_hook())
        report_deadlock();
}

void deadlock_check_at_thread_limit(size_t worker_count, bool is_at_max_threads) {
    static struct history history;
    uint64_t inactivity_ns = measure_inactivity_ns(&history, true);
    bool is_certain = is_at_max_threads && !history.sample.has_futex_waiter;
    if (inactivity_ns <= (is_certain ? 0 : UNCERTAIN_TIMEOUT_NS) || try_start_hook())
        return;
    print_line(
        "dusk: fatal: deadlock: goroutines are ready, but all %zu of the scheduler's threads "
        "are blocked or pinned, and nothing can wake them; raise %s",
        worker_count,
        is_at_max_threads ? "max_threads in DUSK_OPTIONS" : "the OS's limit on threads");
    abort_with_dump();
}
