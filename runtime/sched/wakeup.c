#include "runtime/sched/wakeup.h"

void wakeup_enqueue_global(struct goroutine *goroutine) {
    global_queue_push(goroutine);
    AO_nop_full();
    idle_notify_work();
}

void wakeup_thread(struct goroutine *thread_goroutine) {
    sanitizer_release(thread_goroutine);
    machine_wake(CONTAINER_OF(thread_goroutine, struct machine, thread_goroutine));
}

void wakeup_announce(struct goroutine *goroutine) {
    goroutine_trace_ready(goroutine);
    sanitizer_release(goroutine);
}
