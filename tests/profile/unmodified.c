/* Programs that use only malloc, for `dusk run`. Each leak is repeated LEAK_COUNT times, since a
 * conservative search may miss any one. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include "support/scenario.h"

#define PROFILED_FUNCTION __attribute__((noinline, used)) static

enum : int { LEAK_COUNT = 100, KIB = 1024, MIB = KIB * KIB };

static void *volatile sink;

/* Prevents both a tail call and the removal of the call. */
#define LEAK(call) (sink = (call), sink = nullptr)

PROFILED_FUNCTION void leak_small_blocks(void) {
    for (int i = 0; i < LEAK_COUNT; i++)
        LEAK(malloc(40));
}

PROFILED_FUNCTION void leak_by_every_call(void) {
    for (int i = 0; i < LEAK_COUNT; i++) {
        void *aligned = nullptr;
        REQUIRE(posix_memalign(&aligned, 256, 300) == 0);
        LEAK(aligned);
        LEAK(calloc(7, 11));
        void *resized = sink = malloc(10);
        LEAK(realloc(resized, 1234));
        LEAK(malloc(100000));
    }
    for (int i = 0; i < 30; i++)
        LEAK(malloc((size_t)70 * MIB));
}

PROFILED_FUNCTION void leak_linked_blocks(void) {
    for (int i = 0; i < LEAK_COUNT; i++) {
        void *volatile *tail = malloc(56);
        void *volatile *head = malloc(24);
        void *volatile *self_referent = malloc(72);
        *head = (void *)tail;
        *self_referent = (void *)self_referent;
        LEAK((void *)head);
        LEAK((void *)self_referent);
    }
}

/* These pointers remain on the stack, below the frames of exit. */
PROFILED_FUNCTION void leak_in_a_frame(size_t size) {
    void *volatile frame[KIB];
    for (int i = 0; i < LEAK_COUNT; i++)
        frame[i] = malloc(size);
    REQUIRE(frame[0]);
}

PROFILED_FUNCTION void *leak_in_thread(void *unused) {
    leak_in_a_frame(88);
    return unused;
}

PROFILED_FUNCTION void leak_in_handler(int) {
    for (int i = 0; i < LEAK_COUNT; i++)
        LEAK(malloc(104));
}

/* The memory of each freed holder is reused for a block that stays reachable. */
PROFILED_FUNCTION void leak_through_freed_blocks(void) {
    static void *volatile kept[LEAK_COUNT];
    for (int i = 0; i < LEAK_COUNT; i++) {
        void *volatile *holder = malloc(200);
        holder[20] = malloc(120);
        free((void *)holder);
        kept[i] = malloc(200);
    }
    REQUIRE(kept[0]);
}

static pthread_t create_thread(void *(*function)(void *)) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, nullptr, function, nullptr) == 0);
    return thread;
}

static void leaks(void) {
    leak_small_blocks();
    leak_by_every_call();
    leak_linked_blocks();
    leak_through_freed_blocks();
    pthread_join(create_thread(leak_in_thread), nullptr);
    signal(SIGUSR1, leak_in_handler);
    raise(SIGUSR1);
    leak_in_a_frame(136);
}

static void leaks_and_closes_stderr(void) {
    leak_small_blocks();
    REQUIRE(close(STDERR_FILENO) == 0);
    printf("buffered");
}

static void leaks_and_reuses_stderr(void) {
    leak_small_blocks();
    REQUIRE(close(STDERR_FILENO) == 0 && open("data", O_WRONLY | O_CREAT, 0666) == STDERR_FILENO);
    static FILE *data;
    data = fdopen(STDERR_FILENO, "w");
    REQUIRE(data && fputs("mine", data) >= 0);
}

/* The argument is the plugins' directory. The second plugin is loaded at the first one's address.
 */
static void leaks_in_plugins(void) {
    REQUIRE(chdir(scenario_argument) == 0);
    for (int i = 0; i < 2; i++) {
        void *plugin = dlopen(i ? "./libplugin-400.so" : "./libplugin-200.so", RTLD_NOW);
        REQUIRE(plugin);
        ((void (*)(void))dlsym(plugin, "leak_in_plugin"))();
        REQUIRE(i || dlclose(plugin) == 0);
    }
    sink = nullptr;
}

static void leaks_in_many_sizes(void) {
    for (size_t size = 1; size <= LEAK_COUNT; size++)
        LEAK(malloc(size));
}

static atomic_int ready_count;

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): these hold their blocks until the process ends. */
static void *hold_while_sleeping(void *unused) {
    void *volatile held = malloc(33);
    ready_count++;
    while (held)
        pause();
    return unused;
}

static void *hold_while_spinning(void *unused) {
    void *held = malloc(34);
    ready_count++;
    while (ready_count)
        __asm__ volatile("" : "+r"(held));
    free(held);
    return unused;
}

static void *hold_while_reallocating(void *unused) {
    void *volatile *held = malloc(64);
    *held = malloc(35);
    for (size_t iteration = 0; held; iteration++, ready_count += iteration == LEAK_COUNT) {
        void *moved = realloc((void *)held, iteration % 2 ? 64 : 20000);
        held = moved;
        void *volatile temporary = malloc(36);
        free(temporary);
    }
    return unused;
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

static void *hold_in_thread_locals(void *unused) {
    static __thread void *volatile local;
    pthread_key_t key = 0;
    for (int i = 0; i < 2 * 32; i++)
        REQUIRE(pthread_key_create(&key, nullptr) == 0 &&
                pthread_setspecific(key, malloc(37)) == 0);
    local = malloc(38);
    ready_count++;
    while (local)
        sleep(1000);
    return unused;
}

static void mask_every_signal(void) {
    sigset_t all;
    REQUIRE(sigfillset(&all) == 0 && pthread_sigmask(SIG_BLOCK, &all, nullptr) == 0);
}

static void *leak_while_masked(void *unused) {
    mask_every_signal();
    leak_in_a_frame(88);
    ready_count++;
    pause();
    abort();
    return unused;
}

static void leaks_on_a_masked_thread(void) {
    create_thread(leak_while_masked);
    while (!ready_count)
        sched_yield();
}

static void *replace_while_masked(void *unused) {
    enum { SLOTS = 64 };
    static void *volatile kept[2][SLOTS];
    mask_every_signal();
    void *volatile *slots = kept[ready_count++];
    for (size_t iteration = 0; ready_count; iteration++) {
        free(slots[iteration % SLOTS]);
        slots[iteration % SLOTS] = malloc((size_t)16 << iteration % 13);
    }
    return unused;
}

static void exits_while_masked_threads_allocate(void) {
    create_thread(replace_while_masked);
    create_thread(replace_while_masked);
    while (ready_count < 2)
        sched_yield();
    usleep(1000);
}

static void *return_a_block(void *) {
    ready_count++;
    return malloc(39);
}

static void *volatile *map_memory(size_t size, int flags) {
    void *start = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    REQUIRE(start != MAP_FAILED);
    return start;
}

static void keep_in_mappings(void) {
    map_memory((size_t)256 * MIB, MAP_PRIVATE | MAP_NORESERVE)[MIB] = malloc(41);
    *map_memory(KIB, MAP_SHARED) = malloc(42);
    void *volatile *read_only = map_memory(KIB, MAP_PRIVATE);
    *read_only = malloc(43);
    REQUIRE(mprotect((void *)read_only, KIB, PROT_READ) == 0);
}

static void keep_in_blocks(void) {
    static char *volatile kept[5];
    volatile size_t zero_size = 0;
    void *volatile *large = malloc((size_t)70 * MIB);
    large[MIB] = malloc(44);
    kept[0] = (char *)large + (size_t)69 * MIB;
    kept[1] = malloc(45);
    kept[1] += 44;
    kept[2] = (void *)((uintptr_t)malloc(46) | (uintptr_t)0xbeef << 48);
    kept[3] = malloc(zero_size); /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */
    size_t page = (size_t)getpagesize();
    char *guarded = kept[4] = aligned_alloc(page, 2 * page);
    *(void *volatile *)(guarded + page) = malloc(49);
    REQUIRE(mprotect(guarded, page, PROT_NONE) == 0);
}

static void *allocate_once(void *unused) {
    free(sink = malloc(1));
    return unused;
}

static void keep_on_an_old_stack(void) {
    static void *volatile old_stack[32 * KIB];
    pthread_attr_t attributes;
    pthread_t thread;
    REQUIRE(pthread_attr_init(&attributes) == 0 &&
            pthread_attr_setstack(&attributes, (void *)old_stack, sizeof old_stack) == 0 &&
            pthread_create(&thread, &attributes, allocate_once, nullptr) == 0 &&
            pthread_join(thread, nullptr) == 0);
    for (size_t i = 0; i < 31 * (size_t)KIB; i += 64)
        old_stack[i] = malloc(51);
}

static void keeps_everything(void) {
    void *(*const functions[])(void *) = {hold_while_sleeping, hold_while_spinning,
                                          hold_while_reallocating, hold_in_thread_locals,
                                          return_a_block};
    for (size_t i = 0; i < 5; i++)
        create_thread(functions[i]);
    keep_in_mappings();
    keep_in_blocks();
    keep_on_an_old_stack();
    while (ready_count < 5)
        sched_yield();
}

static void exit_now(void) {
    exit(0);
}

static void *call_exit(void *unused) {
    exit_now();
    return unused;
}

static void exits_on_a_thread(void) {
    void *volatile held = malloc(47);
    pthread_join(create_thread(call_exit), nullptr);
    free(held);
}

static void exits_on_a_coroutine(void) {
    static ucontext_t outer, inner;
    void *volatile held = malloc(48);
    REQUIRE(getcontext(&inner) == 0);
    inner.uc_stack = (stack_t){.ss_sp = malloc(MIB), .ss_size = MIB};
    makecontext(&inner, exit_now, 0);
    swapcontext(&outer, &inner);
    free(held);
}

PROFILED_FUNCTION void allocate_retained(void) {
    for (int i = 0; i < 1000; i++)
        sink = malloc(3000);
}

PROFILED_FUNCTION void allocate_and_free(void) {
    for (int i = 0; i < 200000; i++)
        free(sink = malloc(100));
}

PROFILED_FUNCTION void allocate_both(void) {
    allocate_retained();
    allocate_and_free();
    sink = nullptr;
}

static void allocates(void) {
    allocate_both();
}

/* As a raw clone does, _Fork runs no handler. */
static void forks_without_handlers(void) {
    sink = malloc(MIB);
    pid_t child = _Fork();
    if (child == 0) {
        allocate_retained();
        _exit(0);
    }
    REQUIRE(waitpid(child, nullptr, 0) == child);
    sink = malloc((size_t)8 * MIB);
}

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *, void *count) {
    ++*(int *)count;
    return _URC_NO_REASON;
}

/* libgcc's. A JIT calls it, and the next unwinding calls malloc under libgcc's lock. */
void register_frames(const void *table) __asm__("__register_frame");

/* One CIE and two FDEs, for code at either end of the address space. libgcc indexes a table by its
 * range, and sorts it, with malloc, when it first looks up an address inside that range. */
static void unwinds_registered_frames(void) {
    alignas(8) static const uint32_t table[] = {
        12, 0,  0x78010001, 0x10,           /* length, id, version and factors, return register */
        20, 20, 4096,       0,       16, 0, /* length, distance to the CIE, start, size */
        20, 44, 0,          0x10000, 16, 0, 0,
    };
    int count = 0;
    register_frames(table);
    _Unwind_Backtrace(count_frame, &count);
    REQUIRE(count > 0);
}

SCENARIO_MAIN(SCENARIO(leaks), SCENARIO(leaks_and_closes_stderr), SCENARIO(leaks_in_many_sizes),
              SCENARIO(keeps_everything), SCENARIO(exits_on_a_thread),
              SCENARIO(exits_on_a_coroutine), SCENARIO(allocates),
              SCENARIO(unwinds_registered_frames), SCENARIO(forks_without_handlers),
              SCENARIO(leaks_on_a_masked_thread), SCENARIO(exits_while_masked_threads_allocate),
              SCENARIO(leaks_in_plugins), SCENARIO(leaks_and_reuses_stderr))
