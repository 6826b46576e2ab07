/* Stacks: their size, their guards, and the memory that they and descriptors take. */
#include <alloca.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "runtime/tasks.h"
#include "support/process.h"
#include "support/text.h"

static bool has_old_kernel, ignores_advice;

/* Interposes libc's. Kernels before 6.13 do not know MADV_GUARD_INSTALL. */
int madvise(void *start, size_t size, int advice) {
    if (ignores_advice && advice != MADV_DONTNEED)
        return 0;
    return (int)syscall(SYS_madvise, start, size, has_old_kernel && advice == 102 ? -1 : advice);
}

static NOT_INLINED size_t recurse_until_left(size_t remaining_bytes) {
    volatile char frame[200];
    frame[0] = 1;
    return (dusk_stack_left() >= remaining_bytes ? recurse_until_left(remaining_bytes) : 0) +
           (size_t)frame[0];
}

static void recurse_for_ever(void *) {
    dusk_keep_alive(ARGUMENT(recurse_until_left(0)));
}

#define OVERFLOW \
    "goroutine [0-9]+ \\(recurse_for_ever at .*stacks.c:[0-9]+\\) has overflowed its stack"

CASE(an_overflow_report_names_the_goroutine,
     .abort_pattern = OVERFLOW " of 256 KiB; raise stack_size") {
    dusk_go(recurse_for_ever, nullptr);
    pause();
}

CASE(an_old_kernel_guards_stacks_too, .options = "stack_size=20KiB",
     .abort_pattern = OVERFLOW " of 32 KiB") {
    has_old_kernel = true;
    dusk_go(recurse_for_ever, nullptr);
    pause();
}

CASE(an_emulator_that_ignores_advice_guards_stacks_too, .abort_pattern = OVERFLOW " of 256 KiB") {
    ignores_advice = true;
    dusk_go(recurse_for_ever, nullptr);
    pause();
}

static dusk_waitgroup gate;
static atomic_int parked_count;

static void wait_on_gate(void *) {
    parked_count++;
    dusk_waitgroup_wait(&gate);
}

/* Uses all but a few of the mappings that a process may have. */
static void exhaust_mappings(size_t spare_count) {
    size_t limit = strtoul(text_read_file("/proc/sys/vm/max_map_count"), nullptr, 10);
    size_t count = limit - process_count_mappings() - spare_count;
    char *pages = mmap(nullptr, count * 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED);
    for (size_t i = 0; i < count; i += 2)
        REQUIRE(mprotect(pages + i * 4096, 4096, PROT_READ) == 0);
}

CASE(running_out_of_guards_is_an_error, .options = "GOMAXPROCS=1",
     .abort_pattern = "cannot guard another goroutine's stack.*vm.max_map_count") {
    has_old_kernel = true;
    exhaust_mappings(500);
    dusk_waitgroup_add(&gate, 1);
    task_start_many(wait_on_gate, 1000);
    wait_for_count(&parked_count, 1000);
}

GO_CASE(a_frame_cannot_jump_the_guard, .abort_pattern = "has overflowed its stack") {
    volatile char frame[450 * KIB];
    frame[0] = 1;
    dusk_keep_alive((void *)frame); /* or Clang keeps only the byte that is used */
}

#ifdef __clang__
#define WITHOUT_STACK_PROBES
#else
#define WITHOUT_STACK_PROBES __attribute__((optimize("no-stack-clash-protection")))
#endif

/* The frame ends 900 KiB below a stack of 256 KiB, and only its lowest byte is written. */
WITHOUT_STACK_PROBES static void write_below_large_frame(void *) {
    volatile char frame[(256 + 900) * KIB];
    frame[0] = 1;
    dusk_keep_alive((void *)frame);
}

CASE(a_frame_without_probes_hits_the_wide_guard,
     .abort_pattern = "\\(write_below_large_frame at .*has overflowed its stack") {
    dusk_waitgroup_add(&gate, 1);
    task_start_many(wait_on_gate, 5000);
    wait_for_count(&parked_count, 5000);
    dusk_go(write_below_large_frame, nullptr);
    pause();
}

static void exit_on_fault(int number, siginfo_t *information, void *) {
    _exit(number == SIGSEGV && information->si_addr == ARGUMENT(8) ? 0 : 1);
}

static void write_to(void *address) {
    *(volatile char *)address = 1;
}

CASE(other_faults_reach_the_programs_handler) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = exit_on_fault, .sa_flags = SA_SIGINFO},
              nullptr);
    task_start(write_to, ARGUMENT(8));
    task_wait_all();
    REQUIRE(!"the write faults");
}

static atomic_int handled_count;

static void use_much_stack(int number) {
    char frame[32 * KIB];
    explicit_bzero(frame, sizeof frame);
    handled_count += number > 0;
}

static void signal_near_the_end(void *) {
    signal(SIGUSR2, use_much_stack);
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = use_much_stack}, nullptr);
    pid_t process = getpid();
    pid_t thread = (pid_t)syscall(SYS_gettid);
    dusk_keep_alive(alloca(dusk_stack_left() - 300));
    syscall(SYS_tgkill, process, thread, SIGUSR1);
    syscall(SYS_tgkill, process, thread, SIGUSR2);
    syscall(SYS_tgkill, process, thread, SIGHUP);
}

CASE(signals_are_handled_off_a_full_stack) {
    signal(SIGUSR1, use_much_stack);
    task_start(signal_near_the_end, nullptr);
    task_wait_all();
    REQUIRE(handled_count == 3);
}

static void recurse_with_signals(pid_t process, pid_t thread);
static void (*volatile recurse_with_signals_again)(pid_t, pid_t) = recurse_with_signals;

static void ignore_signal(int) {
}

/* Each frame is smaller than a signal's, so the kernel is the first to run out of stack. */
static NOT_INLINED void recurse_with_signals(pid_t process, pid_t thread) {
    if (!dusk_stack_left())
        syscall(SYS_tgkill, process, thread, SIGUSR1);
    recurse_with_signals_again(process, thread);
    dusk_keep_alive(&thread);
}

GO_CASE(a_signal_frame_that_does_not_fit_is_an_overflow,
        .abort_pattern = "has overflowed its stack") {
    signal(SIGUSR1, ignore_signal);
    recurse_with_signals(getpid(), gettid());
}

static void use_whole_stack(void *size) {
    size_t remaining_bytes = dusk_stack_left();
    REQUIRE_THAT(remaining_bytes < (size_t)NUMBER(size) &&
                     remaining_bytes > (size_t)NUMBER(size) - 4 * KIB,
                 "%zu", remaining_bytes);
    dusk_yield();
    REQUIRE(recurse_until_left(4 * KIB) > 0);
}

GO_CASE(each_goroutine_has_the_requested_stack_size) {
    const size_t sizes[][2] = {
        {0, 256 * KIB}, {1, 16 * KIB}, {64 * KIB, 64 * KIB}, {3 * MIB, 4 * MIB}};
    for (size_t i = 0; i < 40; i++)
        task_start_with(use_whole_stack, ARGUMENT(sizes[i / 2 % 4][1]),
                        (struct dusk_go_options){.stack_size = sizes[i / 2 % 4][0]});
    task_wait_all();
}

CASE(dusk_stack_left_works_on_an_external_thread) {
    size_t remaining_bytes = dusk_stack_left();
    REQUIRE(remaining_bytes > 64 * KIB && recurse_until_left(remaining_bytes - 32 * KIB) > 16);
}

static void touch_stack_and_park(void *unused) {
    volatile int kept[1000];
    for (int i = 0; i < 1000; i++)
        kept[i] = i;
    recurse_until_left(8 * KIB);
    wait_on_gate(unused);
    for (int i = 0; i < 1000; i++)
        REQUIRE(kept[i] == i);
    recurse_until_left(8 * KIB);
}

static void wait_for_rss_under(size_t limit) {
    while (process_get_rss_bytes() > limit)
        usleep(20000);
}

CASE(parked_and_ended_goroutines_release_their_pages, .options = "GOMAXPROCS=1") {
    size_t before = process_get_rss_bytes();
    dusk_waitgroup_add(&gate, 1);
    task_start_many(touch_stack_and_park, 400);
    wait_for_count(&parked_count, 400);
    wait_for_rss_under(before + 10 * MIB);
    dusk_waitgroup_done(&gate);
    task_wait_all();
    wait_for_rss_under(before + 24 * MIB);
}

static size_t get_footprint_bytes(void) {
    char *status = text_read_file("/proc/self/status");
    size_t page_tables = strtoul(strstr(status, "VmPTE:") + strlen("VmPTE:"), nullptr, 10) * KIB;
    free(status);
    return process_get_rss_bytes() + page_tables;
}

static bool kernel_has_guards(void) {
    void *page = mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return madvise(page, 4096, 102) == 0;
}

CASE(a_parked_goroutine_takes_under_5_kib) {
    int count = kernel_has_guards() ? 100000 : 20000;
    constexpr int WIDE_GUARD_COUNT = 5120;
    dusk_waitgroup_add(&gate, 1);
    task_start_many(wait_on_gate, WIDE_GUARD_COUNT);
    wait_for_count(&parked_count, WIDE_GUARD_COUNT);
    size_t before = get_footprint_bytes();
    task_start_many(wait_on_gate, (size_t)count);
    wait_for_count(&parked_count, WIDE_GUARD_COUNT + count);
    size_t bytes_per_goroutine = (get_footprint_bytes() - before) / (size_t)count;
    REQUIRE_THAT(bytes_per_goroutine <= 5 * KIB, "%zu", bytes_per_goroutine);
}

GO_CASE(an_unstarted_goroutine_takes_under_200_bytes, .options = "GOMAXPROCS=1,sysmon=0") {
    size_t before = get_footprint_bytes();
    task_start_many(wait_on_gate, 1000000);
    size_t bytes_per_goroutine = (get_footprint_bytes() - before) / 1000000;
    REQUIRE_THAT(parked_count == 0 && bytes_per_goroutine <= 200, "%zu", bytes_per_goroutine);
    task_wait_all();
}

CASE(descriptors_are_released_after_a_burst, .options = "GOMAXPROCS=1") {
    size_t before = process_get_rss_bytes();
    for (int burst = 0; burst < 2; burst++) {
        task_start_many(wait_on_gate, 500000);
        task_wait_all();
        wait_for_rss_under(before + 16 * MIB);
    }
}
