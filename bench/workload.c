/* The main function of every workload program.
 *
 *     PROGRAM WORKLOAD SCALE THREADS LIVE_MIB
 *     PROGRAM identify
 *
 * Results go to standard output, one "name value" pair per line. */
#include "bench/workload.h"

#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>

struct worker {
    struct job job;
    pthread_t thread;
    uint64_t checksum;
};

static struct workload *workloads;
static const struct workload *selected;
static pthread_barrier_t barrier;

void workload_add(struct workload *workload) {
    workload->next = workloads;
    workloads = workload;
}

void workload_fail(const char *message) {
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, message);
    exit(1);
}

pthread_t workload_spawn(void *(*function)(void *), void *arg) {
    pthread_t thread;
    if (pthread_create(&thread, nullptr, function, arg))
        workload_fail("cannot start a thread");
    return thread;
}

bool workload_wait_for_barrier(void) {
    return pthread_barrier_wait(&barrier) != 0;
}

size_t workload_get_setting(const char *name) {
    return strtoul(getenv(name) ?: "0", nullptr, 10);
}

#if IMPLEMENTATION_COLLECTS
static const char *const mode_names[] = {IMPLEMENTATION_MODES};
constexpr size_t MODE_COUNT = sizeof mode_names / sizeof *mode_names;
static uint64_t baseline_cycles, baseline_by_mode[MODE_COUNT];

void workload_reset_cycle_count(void) {
    baseline_cycles = implementation_count_cycles(baseline_by_mode);
}

static void print_cycles(void) {
    uint64_t by_mode[MODE_COUNT];
    printf("cycles %" PRIu64 "\n", implementation_count_cycles(by_mode) - baseline_cycles);
    for (size_t mode = 0; mode < MODE_COUNT; mode++)
        printf("mode %" PRIu64 " %s\n", by_mode[mode] - baseline_by_mode[mode], mode_names[mode]);
}
#else
void workload_reset_cycle_count(void) {
}
static void print_cycles(void) {
}
#endif

static void *run_worker(void *arg) {
    struct worker *worker = arg;
    struct job job = worker->job; /* a copy on this stack avoids false sharing */
    worker->checksum = selected->run(&job);
    return nullptr;
}

static uint64_t run_workers(struct job job) {
    struct worker *workers = checked_malloc(job.threads * sizeof *workers);
    pthread_barrier_init(&barrier, nullptr, job.threads);
    for (unsigned i = job.threads; i-- > 0;) {
        job.thread = i;
        job.random = (i + 1) * UINT64_C(0x9e3779b97f4a7c15);
        workers[i].job = job;
        if (i)
            workers[i].thread = workload_spawn(run_worker, &workers[i]);
        else
            run_worker(&workers[i]);
    }
    uint64_t checksum = 0;
    for (unsigned i = 0; i < job.threads; i++) {
        if (i)
            pthread_join(workers[i].thread, nullptr);
        checksum = mix_checksum(checksum, workers[i].checksum);
    }
    free(workers);
    return checksum;
}

/* Each peer reports its version through a different function. */
static void print_version(void) {
    int (*mallctl)(const char *, void *, size_t *, void *, size_t) = dlsym(RTLD_DEFAULT, "mallctl");
    const char *(*tcmalloc)(int *, int *, const char **) = dlsym(RTLD_DEFAULT, "tc_version");
    int (*mimalloc)(void) = dlsym(RTLD_DEFAULT, "mi_version");
    unsigned (*libgc)(void) = dlsym(RTLD_DEFAULT, "GC_get_version");
    const char *text;
    if (mallctl && mallctl("version", &text, &(size_t){sizeof text}, nullptr, 0) == 0)
        printf("version %s\n", text);
    else if (tcmalloc)
        printf("version %s\n", tcmalloc(nullptr, nullptr, nullptr));
    else if (mimalloc)
        printf("version %d\n", mimalloc());
    else if (libgc)
        printf("version %u.%u.%u\n", libgc() >> 16, libgc() >> 8 & 255, libgc() & 255);
}

/* Prints the file that defines malloc, and whether the first LD_PRELOAD entry was loaded. */
static void print_identity(void) {
    Dl_info origin;
    const char *preload = getenv("LD_PRELOAD");
    printf("malloc %s\n", dladdr((void *)malloc, &origin) ? origin.dli_fname : "nothing");
    printf("preloaded %d\n",
           preload && dlopen(strndupa(preload, strcspn(preload, ":")), RTLD_LAZY | RTLD_NOLOAD));
    print_version();
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "identify") == 0) {
        print_identity();
        return 0;
    }
    if (argc != 5)
        workload_fail("expected WORKLOAD SCALE THREADS LIVE_MIB");
    for (selected = workloads; selected && strcmp(selected->name, argv[1]) != 0;)
        selected = selected->next;
    struct job job = {
        .scale = strtod(argv[2], nullptr),
        .threads = (unsigned)strtoul(argv[3], nullptr, 10),
        .live_bytes = strtoul(argv[4], nullptr, 10) << 20,
    };
    if (!selected)
        errx(1, "unknown WORKLOAD '%s'", argv[1]);
    if (!(job.scale > 0) || !job.threads)
        workload_fail("SCALE and THREADS must be above 0");
    implementation_start(job.live_bytes);
    printf("checksum %" PRIu64 "\n", run_workers(job));
    print_cycles();
    return 0;
}
