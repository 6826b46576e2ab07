/* The values of POSIX timers, message queue notifications and queued signals, which the kernel or
 * libc's helper threads hold. */
#include <mqueue.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/procfs.h"
#include "compat/libc/versioned.h"
#include "gc/roots/libc_roots.h"

typedef void callback_function(union sigval value);

/* A subscription stands for a sigevent with a collected value. Its id is never reused, and is the
 * key of these two classes. For SIGEV_THREAD, libc is given the id in place of the value: a thread
 * that starts after the subscription has ended finds no value, and calls nothing. */
static struct libc_root_class values = {.is_cleared_by_fork = true};
static struct libc_root_class functions = {.is_cleared_by_fork = true};
static AO_t last_subscription_id; /* changed by atomic addition */

/* The id of the subscription of each timer and each message queue descriptor. */
static struct libc_root_class timers = {.is_cleared_by_fork = true};
static struct libc_root_class queues = {.is_cleared_by_fork = true};

static bool holds_collected_value(const struct sigevent *event) {
    return event && event->sigev_notify != SIGEV_NONE &&
           libc_roots_is_collected(event->sigev_value.sival_ptr);
}

/* Returns the id, and changes `event` to what libc must be given. */
static uintptr_t begin_subscription(struct sigevent *event, callback_function *trampoline) {
    uintptr_t id = AO_fetch_and_add1(&last_subscription_id) + 1;
    bool starts_thread = event->sigev_notify == SIGEV_THREAD;
    libc_roots_pin_for_signal(&values, id, (uintptr_t)event->sigev_value.sival_ptr,
                              starts_thread ? 0 : event->sigev_signo);
    if (starts_thread) {
        libc_roots_pin(&functions, id, (uintptr_t)event->sigev_notify_function);
        event->sigev_notify_function = trampoline;
        event->sigev_value.sival_ptr = (void *)id;
    }
    return id;
}

static void end_subscription(uintptr_t id) {
    libc_roots_remove(&values, id);
    libc_roots_remove(&functions, id);
}

static void run_callback(union sigval id,
                         uintptr_t (*look_up)(struct libc_root_class *class, uintptr_t key)) {
    uintptr_t value = look_up(&values, (uintptr_t)id.sival_ptr);
    callback_function *function = (callback_function *)look_up(&functions, (uintptr_t)id.sival_ptr);
    if (value && function)
        function((union sigval){.sival_ptr = (void *)value});
}

static void run_timer_callback(union sigval id) {
    run_callback(id, libc_roots_get);
}

VERSIONED_WRAPPER("GLIBC_2.34", int, timer_create, clockid_t clock, struct sigevent *restrict event,
                  timer_t *restrict timer) {
    if (!holds_collected_value(event))
        return ORIGINAL(timer_create)(clock, event, timer);
    struct sigevent substitute = *event;
    uintptr_t id = begin_subscription(&substitute, run_timer_callback);
    int result = ORIGINAL(timer_create)(clock, &substitute, timer);
    if (result == 0)
        libc_roots_pin(&timers, (uintptr_t)*timer, id);
    else
        end_subscription(id);
    return result;
}

/* The entry for `timer` is removed first, since another thread may reuse the name at once. */
VERSIONED_WRAPPER("GLIBC_2.34", int, timer_delete, timer_t timer) {
    uintptr_t id = libc_roots_remove(&timers, (uintptr_t)timer);
    int result = ORIGINAL(timer_delete)(timer);
    end_subscription(id);
    return result;
}

/* A queue notifies once. */
static void run_queue_callback(union sigval id) {
    run_callback(id, libc_roots_remove);
}

/* Reading a queue's descriptor gives its state as text. False if that cannot be read. */
static bool is_notification_armed(mqd_t queue) {
    static const char label[] = "NOTIFY_PID:";
    char state[128] = {};
    if (OS_SYSCALL(SYS_pread64, queue, state, sizeof state - 1, 0L) <= 0)
        return false;
    const char *field = strstr(state, label);
    return field && PRESERVE_ERRNO(strtol(field + sizeof label - 1, nullptr, 10)) == getpid();
}

/* If the notification has been sent, its thread must still find the subscription, and ends it. */
static void cancel_queue_subscription(mqd_t queue) {
    uintptr_t id = libc_roots_remove(&queues, (uintptr_t)queue);
    if (id && (!libc_roots_get(&functions, id) || is_notification_armed(queue)))
        end_subscription(id);
}

static bool is_queue_in_use(uintptr_t queue) {
    return is_notification_armed((mqd_t)queue);
}

/* For SIGEV_SIGNAL no callback reports the notification, so cycles poll. The key is the descriptor.
 */
static struct libc_root_class queue_signal_values = {.is_in_use = is_queue_in_use,
                                                     .is_cleared_by_fork = true};

WRAPPER(int, mq_notify, mqd_t queue, const struct sigevent *event) {
    if (!event)
        cancel_queue_subscription(queue);
    if (!holds_collected_value(event)) {
        int result = ORIGINAL(mq_notify)(queue, event);
        /* An earlier notification has been sent, or this one would have been refused. */
        if (result == 0)
            libc_roots_remove(&queues, (uintptr_t)queue);
        return result;
    }
    struct sigevent substitute = *event;
    uintptr_t id = begin_subscription(&substitute, run_queue_callback);
    bool starts_thread = event->sigev_notify == SIGEV_THREAD;
    int result = ORIGINAL(mq_notify)(queue, &substitute);
    if (result == 0 && starts_thread) {
        libc_roots_pin(&queues, (uintptr_t)queue, id);
    } else if (result == 0) {
        libc_roots_pin_for_signal(&queue_signal_values, (uintptr_t)queue,
                                  (uintptr_t)substitute.sigev_value.sival_ptr,
                                  substitute.sigev_signo);
        libc_roots_unpin(&queue_signal_values, (uintptr_t)queue);
    }
    if (result != 0 || !starts_thread)
        end_subscription(id);
    return result;
}

WRAPPER(int, mq_close, mqd_t queue) {
    cancel_queue_subscription(queue);
    return ORIGINAL(mq_close)(queue);
}

/* The key is the value. */
static struct libc_root_class queued_values = {.is_cleared_by_fork = true};

/* The value is pinned after the call, since a handler that runs during it may jump out. */
WRAPPER(int, sigqueue, pid_t process, int signal, union sigval value) {
    int result = ORIGINAL(sigqueue)(process, signal, value);
    if (result == 0 && libc_roots_is_collected(value.sival_ptr) && process == getpid()) {
        uintptr_t word = (uintptr_t)value.sival_ptr;
        libc_roots_pin_for_signal(&queued_values, word, word, signal);
        libc_roots_unpin(&queued_values, word);
    }
    return result;
}

#ifdef __GLIBC__

/* A pause may poll many values for few threads, so it reads /proc once for each. An answer is much
 * younger than the grace period, so the one that removes an entry was read after its signal was
 * sent. */
static constexpr uint64_t PENDING_CACHE_LIFETIME_NS = 10 * MILLISECOND;
static struct pending_signals {
    pid_t thread_id;
    uint64_t signals, read_time_ns;
} pending_cache[64]; /* under root_blocks_lock */

/* From its lowest bit, a key has the thread id, the signal and a sequence number. */
static constexpr unsigned KEY_SIGNAL_SHIFT = 22;
static constexpr unsigned KEY_SEQUENCE_SHIFT = KEY_SIGNAL_SHIFT + 8;
static AO_t next_key_sequence; /* changed by atomic addition */

static bool is_pending_for_thread(uintptr_t key) {
    pid_t thread_id = (pid_t)(key % (1UL << KEY_SIGNAL_SHIFT));
    struct pending_signals *cached = &pending_cache[(size_t)thread_id % COUNT_OF(pending_cache)];
    uint64_t now_ns = os_now_ns();
    if (cached->thread_id != thread_id ||
        now_ns - cached->read_time_ns > PENDING_CACHE_LIFETIME_NS) {
        bool has_exited = OS_SYSCALL(SYS_tgkill, getpid(), thread_id, 0) == -ESRCH;
        *cached = (struct pending_signals){
            thread_id, has_exited ? 0 : procfs_get_pending_signals(thread_id), now_ns};
    }
    return cached->signals & OS_SIGNAL_BIT((uint8_t)(key >> KEY_SIGNAL_SHIFT));
}

static struct libc_root_class thread_values = {.is_in_use = is_pending_for_thread,
                                               .is_cleared_by_fork = true};

/* The id of a thread's CPU clock is its inverted thread id above three flag bits. It is read first,
 * since the signal may end the thread. */
WRAPPER(int, pthread_sigqueue, pthread_t thread, int signal, const union sigval value) {
    clockid_t clock = 0;
    bool needs_root = signal && libc_roots_is_collected(value.sival_ptr) &&
                      pthread_getcpuclockid(thread, &clock) == 0;
    int error = ORIGINAL(pthread_sigqueue)(thread, signal, value);
    if (!error && needs_root) {
        uintptr_t key = AO_fetch_and_add1(&next_key_sequence) << KEY_SEQUENCE_SHIFT |
                        (uintptr_t)signal << KEY_SIGNAL_SHIFT | ~(unsigned)clock >> 3;
        libc_roots_pin(&thread_values, key, (uintptr_t)value.sival_ptr);
        libc_roots_unpin(&thread_values, key);
    }
    return error;
}

#endif
