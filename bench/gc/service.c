/* Requests over a large table of sessions. */
#include "bench/gc/schedule.h"
#include "bench/gc/sessions.h"

static uint64_t serve_session(struct job *job, struct table sessions, size_t request) {
    return sessions_serve_request(job, sessions.rows, sessions.count, request);
}

static uint64_t service(struct job *job) {
    size_t count = sessions_count(job);
    return schedule_run(job, (struct table){sessions_new(job, count), count}, serve_session);
}
WORKLOAD("service", service);

static uint64_t do_nothing(struct job *, struct table, size_t request) {
    return request;
}

/* The noise floor: any delay of these requests is caused by the machine. */
static uint64_t idle(struct job *job) {
    return schedule_run(job, (struct table){0}, do_nothing);
}
WORKLOAD("idle", idle);
