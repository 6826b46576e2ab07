#include "bench/gc/schedule.h"

#include <inttypes.h>

#include "bench/clock.h"

constexpr int DURATION_SECONDS = 3;
constexpr int MIN_GAP_NS = 5000; /* between two clock reads */

struct period {
    uint64_t start;
    uint64_t end;
};

/* The events of one thread. */
struct thread_log {
    uint64_t start;
    double interval_ns;
    struct period *requests;
    size_t request_count;
    struct period *gaps;
    size_t gap_count;
};

static uint64_t get_due_time(const struct thread_log *thread_log, const struct job *job,
                             size_t request) {
    size_t sequence_number = request * job->threads + job->thread + 1;
    return thread_log->start + (uint64_t)((double)sequence_number * thread_log->interval_ns);
}

static void add_gap(struct thread_log *thread_log, struct period gap) {
    size_t count = thread_log->gap_count++;
    if (!(count & (count - 1)))
        thread_log->gaps =
            check_allocation(realloc(thread_log->gaps, (2 * count + 1) * sizeof gap));
    thread_log->gaps[count] = gap;
}

static uint64_t wait_until(struct thread_log *thread_log, uint64_t last, uint64_t due) {
    for (;;) {
        uint64_t now = clock_now_ns();
        if (now - last >= MIN_GAP_NS)
            add_gap(thread_log, (struct period){last, now});
        if (now >= due)
            return now;
        last = now;
    }
}

static void write_thread_log(FILE *record, const struct thread_log *thread_log,
                             const struct job *job) {
    flockfile(record);
    fprintf(record, "thread %" PRIu64 "\n", thread_log->start);
    for (size_t i = 0; i < thread_log->request_count; i++)
        fprintf(record, "request %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
                get_due_time(thread_log, job, i), thread_log->requests[i].start,
                thread_log->requests[i].end);
    for (size_t i = 0; i < thread_log->gap_count; i++)
        fprintf(record, "gap %" PRIu64 " %" PRIu64 "\n", thread_log->gaps[i].start,
                thread_log->gaps[i].end);
    if (fflush(record) != 0)
        workload_fail("cannot write BENCH_RECORD");
    funlockfile(record);
}

uint64_t schedule_run(struct job *job, struct table table,
                      uint64_t (*serve)(struct job *job, struct table table, size_t request)) {
    static FILE *record;
    static uint64_t start_cpu_ns;
    size_t rate = workload_get_setting("BENCH_RATE");
    if (!rate)
        workload_fail("BENCH_RATE must be above 0");
    size_t count = job_count_steps(job, DURATION_SECONDS * rate),
           size = count * sizeof(struct period);
    struct thread_log thread_log = {.interval_ns = 1e9 / (double)rate,
                                    .requests = memset(checked_malloc(size), 0xff, size),
                                    .request_count = count};
    if (workload_wait_for_barrier()) {
        record = fopen(getenv("BENCH_RECORD") ?: "/dev/null", "we");
        if (!record)
            workload_fail("cannot open BENCH_RECORD");
        printf("parked %zu\n", implementation_park(workload_get_setting("BENCH_PARKED"),
                                                   workload_get_setting("BENCH_PRIVATE")));
        dusk_collect(); /* every collector starts at the same point of its cycle */
        workload_reset_cycle_count();
        start_cpu_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    }
    workload_wait_for_barrier();
    assert(record);

    uint64_t checksum = 0, now = thread_log.start = clock_now_ns();
    for (size_t i = 0; i < count; i++) {
        uint64_t start = wait_until(&thread_log, now, get_due_time(&thread_log, job, i));
        checksum = mix_checksum(checksum, serve(job, table, i));
        now = clock_now_ns();
        thread_log.requests[i] = (struct period){start, now};
    }

    if (workload_wait_for_barrier())
        fprintf(record, "cpu %" PRIu64 "\n", clock_read(CLOCK_PROCESS_CPUTIME_ID) - start_cpu_ns);
    workload_wait_for_barrier();
    write_thread_log(record, &thread_log, job);
    free(thread_log.requests);
    free(thread_log.gaps);
    return checksum;
}
