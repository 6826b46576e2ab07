/* The measurements that the command line selects. */
#pragma once

#include "cli/bench/catalog.h"

constexpr unsigned MAX_RUNS = 1000;
constexpr unsigned DEFAULT_TIMEOUT_SECONDS = 300;
constexpr unsigned DEFAULT_RATE = 20000;          /* requests per second */
constexpr unsigned SCHEDULE_DURATION_SECONDS = 3; /* at scale 1 */

/* An argz vector. */
struct string_list {
    char *words;
    size_t size;
};

/* A numeric field of 0 selects the default of the suite or workload. */
struct request {
    struct string_list names;     /* of suites and workloads */
    struct string_list workloads; /* restricts `names` to these workloads */
    struct string_list implementations;
    struct string_list gogc;
    const char *peers; /* a prefix searched before the system, or nullptr */
    const char *json;  /* the output path, or nullptr */
    double scale;
    double duration_seconds;
    unsigned runs;
    unsigned threads;
    unsigned live_mib;
    unsigned cores;
    unsigned timeout_seconds;
    unsigned rate;
    unsigned parked;
};

/* Appends `word` unless the list already contains it, ignoring case. */
void string_list_add(struct string_list *list, const char *word);

/* Returns the element after `word`: the first if `word` is nullptr, and nullptr after the last. */
const char *string_list_next(const struct string_list *list, const char *word);

bool request_selects_workload(const struct request *request, const struct suite *suite,
                              const struct workload *workload);
bool request_selects_suite(const struct request *request, const struct suite *suite);
bool request_selects_implementation(const struct request *request,
                                    const struct implementation *implementation);
bool request_names_implementation(const struct request *request,
                                  const struct implementation *implementation);

/* Returns whether the suites were selected with "all" instead of by name. */
bool request_names_all(const struct request *request);

/* Each returns the first name that matches nothing, or nullptr. Workloads and implementations
 * are looked up only in the selected suites. */
const char *request_find_unknown_name(const struct request *request);
const char *request_find_unknown_workload(const struct request *request);
const char *request_find_unknown_implementation(const struct request *request);

void request_free(struct request *request);

static inline unsigned request_get_rate(const struct request *request) {
    return request->rate ?: DEFAULT_RATE;
}

static inline double request_get_duration_seconds(const struct request *request) {
    return request->duration_seconds ?: SCHEDULE_DURATION_SECONDS * request->scale;
}
