/* Collectors account for their own work differently, or not at all. Utilisation and collector
 * CPU time are therefore derived from the serving threads' observations, which are defined
 * identically for every collector.
 *
 * A thread's lost time is the sum of its gaps while waiting and of each request's service time
 * above the median. For the remaining time it runs mutator code, so all other CPU time of the
 * process is attributed to the collector. */
#include "cli/bench/timeline.h"

#include <math.h>
#include <stdlib.h>

#include "cli/allocation.h"
#include "cli/formats/statistics.h"
#include "cli/formats/utilisation.h"

/* A smaller excess over the median service time is normal variation, not lost time. */
constexpr double MIN_DELAY_NS = 10000;
constexpr int POINTS_PER_NINE = 10;

void timeline_add_delay(const struct timeline *timeline, struct curve *delays, double start,
                        double end) {
    start = fmax(start, timeline->start);
    end = fmin(end, timeline->end);
    if (start < end)
        curve_add(delays, start, end - start);
}

static double get_latency(const struct served_request *request) {
    return request->end - request->due;
}

static double get_service_time(const struct served_request *request) {
    return request->end - request->start;
}

/* Returns the sorted values of get_value for all requests. The caller frees the array. */
static double *collect_sorted(const struct timeline *timeline,
                              double (*get_value)(const struct served_request *), size_t *count) {
    double *values = nullptr;
    *count = 0;
    for (size_t thread = 0; thread < timeline->thread_count; thread++)
        for (size_t i = 0; i < timeline->threads[thread].request_count; i++)
            *APPEND(values, *count) = get_value(&timeline->threads[thread].requests[i]);
    sort_values(values, *count);
    return values;
}

static void measure_latency(const struct timeline *timeline, double *values, struct curve *curve) {
    size_t count;
    double *latencies = collect_sorted(timeline, get_latency, &count);
    values[METRIC_P50] = get_sorted_percentile(latencies, count, 50);
    values[METRIC_P99] = get_sorted_percentile(latencies, count, 99);
    values[METRIC_P999] = get_sorted_percentile(latencies, count, 99.9);
    values[METRIC_P9999] = get_sorted_percentile(latencies, count, 99.99);
    values[METRIC_MAX] = get_sorted_percentile(latencies, count, 100);
    for (int point = 0; point < log10((double)count) * POINTS_PER_NINE; point++) {
        double percent = 100 - 100 * pow(10, -(double)point / POINTS_PER_NINE);
        curve_add(curve, percent, get_sorted_percentile(latencies, count, percent));
    }
    curve_add(curve, 100, values[METRIC_MAX]);
    free(latencies);
}

static const struct served_request *get_last_request(const struct serving_thread *thread) {
    return &thread->requests[thread->request_count - 1];
}

static double get_median_service_time(const struct timeline *timeline) {
    size_t count;
    double *service_times = collect_sorted(timeline, get_service_time, &count);
    double median_ns = get_sorted_percentile(service_times, count, 50);
    free(service_times);
    return median_ns;
}

static struct curve find_request_delays(const struct serving_thread *thread, double median_ns) {
    struct curve delays = {0};
    for (const struct served_request *request = thread->requests;
         request <= get_last_request(thread); request++)
        if (get_service_time(request) - median_ns >= MIN_DELAY_NS)
            curve_add(&delays, request->start + median_ns, get_service_time(request) - median_ns);
    return delays;
}

/* Merges one thread's curve into the pointwise minimum, and takes ownership of its points. All
 * curves have the same windows. */
static void merge_minimum(struct curve *minimum, struct curve utilisation) {
    for (size_t i = 0; i < minimum->count; i++)
        utilisation.points[i].y = fmin(utilisation.points[i].y, minimum->points[i].y);
    free(minimum->points);
    *minimum = utilisation;
}

static double get_value_at(const struct curve *curve, double x) {
    for (size_t i = 0; i < curve->count; i++)
        if (curve->points[i].x == x)
            return curve->points[i].y;
    return NAN;
}

static void measure_lost_time(const struct timeline *timeline, double *values,
                              struct curve *curve) {
    const struct serving_thread *end = timeline->threads + timeline->thread_count;
    double median_ns = get_median_service_time(timeline), lost_ns = 0, serving_ns = 0,
           schedule_ns = 0;
    for (const struct serving_thread *thread = timeline->threads; thread < end; thread++) {
        serving_ns += get_last_request(thread)->end - thread->start;
        schedule_ns = fmax(schedule_ns, get_last_request(thread)->due - thread->start);
    }
    for (const struct serving_thread *thread = timeline->threads; thread < end; thread++) {
        struct curve delays = find_request_delays(thread, median_ns);
        lost_ns += utilisation_sum_delays(&thread->gaps, &delays);
        merge_minimum(curve, utilisation_compute_curve(&thread->gaps, &delays, schedule_ns));
        free(delays.points);
    }
    values[METRIC_LOST] = lost_ns;
    values[METRIC_GC_CPU] = fmax(timeline->cpu_ns - (serving_ns - lost_ns), 0);
    values[METRIC_MMU_1MS] = get_value_at(curve, 1e6);
    values[METRIC_MMU_10MS] = get_value_at(curve, 1e7);
}

static void measure_pauses(struct timeline *timeline, double *values, struct curve *curve) {
    curve_sort(&timeline->pauses);
    values[METRIC_PAUSES] = (double)timeline->pauses.count;
    values[METRIC_STW] = values[METRIC_STW_MAX] = 0;
    for (size_t i = 0; i < timeline->pauses.count; i++) {
        struct point pause = timeline->pauses.points[i];
        values[METRIC_STW] += pause.y;
        values[METRIC_STW_MAX] = fmax(values[METRIC_STW_MAX], pause.y);
        curve_add(curve, pause.x - timeline->start, pause.y);
    }
    values[METRIC_ASSIST] = timeline->assist_ns;
    values[METRIC_SWEEP] = timeline->sweep_ns;
}

/* Restricts `sizes` to the schedule. The last point before timeline->start moves to time 0. */
static void crop_curve(const struct timeline *timeline, struct curve *sizes,
                       struct curve *cropped) {
    curve_sort(sizes);
    for (size_t i = 0; i < sizes->count && sizes->points[i].x <= timeline->end; i++)
        if (i + 1 == sizes->count || sizes->points[i + 1].x > timeline->start)
            curve_add(cropped, fmax(sizes->points[i].x - timeline->start, 0), sizes->points[i].y);
}

void timeline_measure(struct timeline *timeline, struct sample *sample,
                      struct curve curves[CURVE_COUNT]) {
    measure_latency(timeline, sample->values, &curves[CURVE_LATENCY]);
    measure_lost_time(timeline, sample->values, &curves[CURVE_UTILISATION]);
    if (timeline->has_collector)
        measure_pauses(timeline, sample->values, &curves[CURVE_PAUSES]);
    crop_curve(timeline, &timeline->heap, &curves[CURVE_HEAP]);
    crop_curve(timeline, &timeline->goal, &curves[CURVE_GOAL]);
}

void timeline_free(struct timeline *timeline) {
    for (size_t i = 0; i < timeline->thread_count; i++) {
        free(timeline->threads[i].requests);
        free(timeline->threads[i].gaps.points);
    }
    free(timeline->threads);
    free(timeline->pauses.points);
    free(timeline->heap.points);
    free(timeline->goal.points);
}
