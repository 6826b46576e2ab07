#include <criterion/criterion.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "base/lock.h"
#include "base/os.h"
#include "support/child.h"

enum { THREAD_COUNT = 8, ITERATION_COUNT = 50000 };

static struct lock lock, other_lock;
static volatile size_t total;

static void *add_under_lock(void *unused) {
    for (int iteration = 0; iteration < ITERATION_COUNT; iteration++) {
        lock_acquire(&lock, RANK_MHEAP);
        size_t previous = total;
        if (iteration % 5000 == 0)
            os_sleep(100 * MICROSECOND);
        total = previous + 1;
        lock_release(&lock, RANK_MHEAP);
    }
    return unused;
}

Test(lock, excludes_and_wakes_sleepers, .timeout = 60) {
    pthread_t threads[THREAD_COUNT];
    for (int i = 0; i < THREAD_COUNT; i++)
        cr_assert(pthread_create(&threads[i], nullptr, add_under_lock, nullptr) == 0);
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], nullptr);
    cr_assert_eq(total, THREAD_COUNT * ITERATION_COUNT);
}

static void lock_out_of_order(void) {
    lock_acquire(&lock, RANK_MHEAP);
    lock_acquire(&other_lock, RANK_MCENTRAL);
}

Test(lock, order_is_checked) {
    struct child child = child_run(.call = lock_out_of_order);
    assert_child_aborted(&child, "locked out of order");
    child_free(&child);
}

static void count_call(void) {
    total++;
}

Test(lock, a_deferred_signal_is_raised_after_the_last_lock) {
    lock_set_deferred_signal_handler(count_call);
    lock_acquire(&other_lock, RANK_MCENTRAL);
    lock_acquire(&lock, RANK_MHEAP);
    thread_locks.deferred_signal = SIGUSR2;
    lock_release(&lock, RANK_MHEAP);
    size_t while_held = total;
    lock_release(&other_lock, RANK_MCENTRAL);
    cr_assert(while_held == 0 && total == 1 && !lock_has_deferred_signal());
}
