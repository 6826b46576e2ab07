/* Registers each new thread, and keeps alive the pointers that only libc holds: the argument of a
 * thread that has not started, and the result and the stack of one that has not been joined. */
#include <dusk/lifetime.h>
#include <dusk/new.h>
#include <pthread.h>
#include <threads.h>

#include "base/arch/context.h"
#include "base/fork.h"
#include "base/interpose.h"
#include "base/os_thread.h"
#include "base/readable_memory.h"
#include "base/sanitizers.h"
#include "gc/roots/libc_roots.h"
#include "gc/threads/blocking_region.h"
#include "gc/threads/discovery.h"
#include "gc/threads/stop_the_world.h"
#include "gc/threads/thread_sanitizer.h"

/* A root block, from pthread_create until the new thread runs. */
struct start_record {
    void *function, *argument;
    void *stack; /* from pthread_attr_setstack, if that is collected memory */

    size_t sanitizer_word_count;
    uintptr_t *sanitizer_words; /* follow this struct; see save_sanitizer_words */
};

/* The frame of AddressSanitizer's pthread_create takes about 2.5 KiB. */
static constexpr size_t SANITIZER_FRAME_WORDS = 4 * KIB / WORD_SIZE;
static constexpr size_t SANITIZER_RECORD_WORDS = 4;

/* The key of both is the pthread_t. Once a thread is joined, a new one may have the same key and
 * pin its own result before the joiner unpins the old one; the entry then has two pins. */
static struct libc_root_class results = {.is_cleared_by_fork = true};
static struct libc_root_class stacks = {.is_cleared_by_fork = true};

/* Makes two steps atomic: a thread's test that it is joinable with its pinning, and the removal of
 * its entries with its detaching. It is unranked, since both steps call malloc or free. */
static struct lock detach_lock;

static THREAD_LOCAL bool has_pinned_result;

static void reset_detach_lock(void) {
    detach_lock = (struct lock){};
}

EARLY_CONSTRUCTOR static void register_fork_handler(void) {
    pthread_atfork(nullptr, nullptr, reset_detach_lock);
}

static bool is_self_detached(void) {
    pthread_attr_t attributes;
    int state = PTHREAD_CREATE_JOINABLE;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getdetachstate(&attributes, &state);
        pthread_attr_destroy(&attributes);
    }
    return state == PTHREAD_CREATE_DETACHED;
}

/* Returns whether it pinned `pointer`. */
static bool pin_until_joined(struct libc_root_class *class, const void *pointer) {
    if (!libc_roots_is_collected(pointer))
        return false;
    lock_acquire_unranked(&detach_lock);
    bool is_joinable = !is_self_detached();
    if (is_joinable)
        libc_roots_pin(class, (uintptr_t)pthread_self(), (uintptr_t)pointer);
    lock_release_unranked(&detach_lock);
    return is_joinable;
}

/* Returns `value`. A destructor may call pthread_exit again, and so replace an earlier result. */
static void *pin_result(void *value) {
    thread_note_running();
    if (has_pinned_result)
        libc_roots_unpin(&results, (uintptr_t)pthread_self());
    has_pinned_result = pin_until_joined(&results, value);
    return value;
}

/* Returns null if memory is short. */
static struct start_record *create_start_record(void *function, void *argument,
                                                size_t sanitizer_word_capacity) {
    thread_attach();
    struct start_record *record =
        PRESERVE_ERRNO(dusk_root_malloc(sizeof *record + sanitizer_word_capacity * WORD_SIZE));
    if (record)
        *record = (struct start_record){.function = function,
                                        .argument = argument,
                                        .sanitizer_words = (uintptr_t *)(record + 1)};
    return record;
}

static struct start_record register_new_thread(struct start_record *record) {
    /* Attaching calls malloc, and ThreadSanitizer's does not work on this thread yet. */
    if (!sanitizer_has_tsan() || !interpose_is_shared_library)
        thread_attach();
    else
        thread_register(ROLE_REGISTERED);
    struct start_record copy = *record;
    dusk_root_free(record);
    return copy;
}

/* A running thread keeps its stack alive: the control block there points at itself. */
static void *run_pthread(void *argument) {
    struct start_record *record = argument;
    volatile uintptr_t *sanitizer_words =
        __builtin_alloca((record->sanitizer_word_count + 1) * WORD_SIZE);
    for (size_t i = 0; i < record->sanitizer_word_count; i++)
        sanitizer_words[i] = record->sanitizer_words[i];
    struct start_record copy = register_new_thread(record);
    pin_until_joined(&stacks, copy.stack);
    void *result = ((void *(*)(void *))copy.function)(copy.argument);
    dusk_keep_alive((void *)sanitizer_words);
    return pin_result(result);
}

static int run_thrd(void *record) {
    struct start_record copy = register_new_thread(record);
    return ((thrd_start_t)copy.function)(copy.argument);
}

static void *get_collected_stack(const pthread_attr_t *attributes) {
    void *stack = nullptr;
    size_t size = 0;
    if (attributes)
        pthread_attr_getstack(attributes, &stack, &size);
    return gc_span_lookup((uintptr_t)stack) ? stack : nullptr;
}

static void save_collected_pointers(struct start_record *record, uintptr_t start,
                                    size_t word_count) {
    for (const uintptr_t *word = (const uintptr_t *)start; word_count--; word++) {
        if ((uintptr_t)word % os_get_page_size() == 0 && !memory_is_readable((uintptr_t)word))
            return;
        if (libc_roots_is_collected((const void *)*word))
            record->sanitizer_words[record->sanitizer_word_count++] = *word;
    }
}

/* AddressSanitizer interposes ahead of libdusk.so, and passes a record of its own as the argument.
 * Before LLVM 17, the program's argument is among the first words of that record. Since then it
 * goes into a private table after this call returns, so it is now in the interceptor's frame or in
 * a callee-saved register. This saves every candidate, and run_pthread keeps them on its stack. */
static uintptr_t save_sanitizer_words(uintptr_t argument, uintptr_t, uintptr_t stack_pointer) {
    struct start_record *record = (struct start_record *)argument;
    save_collected_pointers(record, (uintptr_t)record->argument, SANITIZER_RECORD_WORDS);
    save_collected_pointers(record, stack_pointer, SANITIZER_FRAME_WORDS);
    return 0;
}

/* It runs only the sanitizer's code, where no thread may stop, and holds no root. */
static void *run_sanitizer_thread(void *function) {
    thread_register(ROLE_DETACHED);
    return ((void *(*)(void *))function)(nullptr);
}

WRAPPER(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
        void *(*function)(void *), void *argument) {
    /* A sanitizer's own thread has no argument. It may be started inside os_start_thread. */
    bool is_from_sanitizer =
        interpose_is_shared_library && sanitizer_contains_code((uintptr_t)function);
    if (is_from_sanitizer && !argument)
        return ORIGINAL(pthread_create)(thread, attributes, run_sanitizer_thread, (void *)function);
    if (os_is_starting_thread)
        return ORIGINAL(pthread_create)(thread, attributes, function, argument);
    bool is_from_asan = is_from_sanitizer && sanitizer_has_asan();
    struct start_record *record =
        create_start_record((void *)function, argument,
                            is_from_asan ? SANITIZER_RECORD_WORDS + SANITIZER_FRAME_WORDS : 0);
    if (!record)
        return EAGAIN;
    record->stack = get_collected_stack(attributes);
    if (is_from_asan)
        context_call((uintptr_t)record, 0, save_sanitizer_words);
    discovery_set_registering_routine(run_pthread);
    int error = ORIGINAL(pthread_create)(thread, attributes, run_pthread, record);
    if (error)
        dusk_root_free(record);
    return error;
}

WRAPPER(int, thrd_create, thrd_t *thread, thrd_start_t function, void *argument) {
    struct start_record *record = create_start_record((void *)function, argument, 0);
    int status = record ? ORIGINAL(thrd_create)(thread, run_thrd, record) : thrd_nomem;
    if (status != thrd_success)
        dusk_root_free(record);
    return status;
}

WRAPPER(void, pthread_exit, void *value) {
    ORIGINAL(pthread_exit)(pin_result(value));
    __builtin_unreachable();
}

/* The entries are removed first: once the thread is detached, a new one may have its pthread_t. */
WRAPPER(int, pthread_detach, pthread_t thread) {
    typeof(pthread_detach) *detach = ORIGINAL(pthread_detach);
    lock_acquire_unranked(&detach_lock);
    libc_roots_remove(&results, (uintptr_t)thread);
    volatile uintptr_t stack = libc_roots_remove(&stacks, (uintptr_t)thread);
    int error = detach(thread);
    (void)stack;
    lock_release_unranked(&detach_lock);
    return error;
}

static int join_thread(void *original, pthread_t thread, void **result, long third, long fourth) {
    void *value = nullptr;
    int error =
        (int)blocking_region_call(original, (long)thread, (long)&value, third, fourth, 0, 0);
    if (error)
        return error;
    if (result)
        *result = value;
    if (libc_roots_is_collected(value))
        libc_roots_unpin(&results, (uintptr_t)thread);
    libc_roots_unpin(&stacks, (uintptr_t)thread);
    return 0;
}

WRAPPER(int, pthread_join, pthread_t thread, void **result) {
    return join_thread(ORIGINAL_ADDRESS(pthread_join), thread, result, 0, 0);
}

WRAPPER(int, pthread_tryjoin_np, pthread_t thread, void **result) {
    return join_thread(ORIGINAL_ADDRESS(pthread_tryjoin_np), thread, result, 0, 0);
}

WRAPPER(int, pthread_timedjoin_np, pthread_t thread, void **result,
        const struct timespec *deadline) {
    return join_thread(ORIGINAL_ADDRESS(pthread_timedjoin_np), thread, result, (long)deadline, 0);
}

#ifdef __GLIBC__
WRAPPER(int, pthread_clockjoin_np, pthread_t thread, void **result, clockid_t clock,
        const struct timespec *deadline) {
    return join_thread(ORIGINAL_ADDRESS(pthread_clockjoin_np), thread, result, clock,
                       (long)deadline);
}
#endif
