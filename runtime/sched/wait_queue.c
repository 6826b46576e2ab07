#include "runtime/sched/wait_queue.h"

size_t waiters_claim_many(struct dusk_waiters *queue, struct dusk_waiters *claimed,
                          size_t max_count) {
    size_t count = 0;
    for (struct dusk_waiter *waiter; count < max_count && (waiter = waiters_claim(queue)); count++)
        waiters_push(claimed, waiter);
    return count;
}

void waiters_wake_all(struct machine *machine, struct dusk_waiters *claimed, int result) {
    for (struct dusk_waiter *waiter = claimed->first, *next; waiter; waiter = next) {
        next = waiter->next;
        waiter_wake(machine, waiter, result);
    }
}
