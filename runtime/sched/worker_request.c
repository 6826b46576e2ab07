#include "runtime/sched/worker_request.h"

#include "base/atomic.h"
#include "base/os.h"

/* Each state has one successor, and only one of the functions below leaves it. */
enum { REQUEST_NONE, REQUEST_POSTED, REQUEST_TAKEN };

static volatile unsigned state;
static volatile unsigned has_last_failed;

void worker_request_post(void) {
    if (AO_int_compare_and_swap_full(&state, REQUEST_NONE, REQUEST_POSTED))
        os_futex_wake(&state, 1);
}

bool worker_request_is_pending(void) {
    return AO_int_load(&state) != REQUEST_NONE;
}

bool worker_request_has_failed(void) {
    return AO_int_load(&has_last_failed);
}

void worker_request_wait(void) {
    for (unsigned observed; (observed = AO_int_load_acquire(&state)) != REQUEST_POSTED;)
        os_futex_wait(&state, observed, OS_NO_TIMEOUT);
    AO_int_store(&state, REQUEST_TAKEN);
}

void worker_request_complete(bool has_failed) {
    AO_int_store(&has_last_failed, has_failed);
    (void)AO_swap_full(&state, REQUEST_NONE);
}
