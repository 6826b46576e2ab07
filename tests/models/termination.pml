/* The end of marking: gc/mark/mark_queue.c, mark_run_slice and mark_shade_words in
 * gc/mark/mark.c, and run_termination_pause and terminate_marking in gc/cycle.c.
 *
 * Claim: weak processing begins, and the cycle ends, only when no work is left anywhere.
 *
 * Work is counted, not named. Background workers are never stopped. Each d_step on `queued` and
 * `markers` is one holding of the queue's lock. */

#define THREADS 5 /* the stopper, two workers and two mutators */
#define STOPPER 0

byte white = 3; /* objects that a scan or a barrier may yet find */
byte queued = 1, markers;
byte held_work[THREADS], satb_count[THREADS];
bool in_critical_section[THREADS];
bool stopped, is_weak_processing, ended;

#define TOTAL(array) (array[0] + array[1] + array[2] + array[3] + array[4])
#define NO_WORK (queued + TOTAL(held_work) + TOTAL(satb_count) == 0)

inline publish(count) {
    atomic { queued = queued + count; held_work[me] = held_work[me] - count }
}

/* mark_run_slice */
inline slice() {
#ifdef WITHOUT_BECOMING_ACTIVE_AS_IT_TAKES
    d_step { queued > 0; queued--; held_work[me]++ }
    markers++;
#else
    d_step { queued > 0; queued--; held_work[me]++; markers++ }
#endif
    do
    :: d_step { held_work[me] > 0 && white > 0; white--; held_work[me]++ }
    :: d_step { held_work[me] > 0; held_work[me]-- }
    :: d_step { held_work[me] == 0 && queued > 0; queued--; held_work[me]++ }
    :: held_work[me] > 1 -> publish(1)
    :: break
    od;
#ifdef WITHOUT_PUBLISHING_BEFORE_LEAVING
    markers--;
    publish(held_work[me])
#else
    publish(held_work[me]);
    markers--
#endif
}

proctype worker(byte me) {
end:
    do
    :: slice()
    od
}

/* A mutator that flushes its SATB buffer is not one of the `markers`. */
proctype mutator(byte me) {
end:
    do
    :: d_step { !stopped && !ended; in_critical_section[me] = true };
        if
        :: d_step { white > 0 && !is_weak_processing; white--; satb_count[me]++ } /* a store or a weak read */
        :: d_step { held_work[me] = satb_count[me]; satb_count[me] = 0 }; publish(held_work[me])
        :: slice()
        fi;
        in_critical_section[me] = false
    od
}

/* Goes to `resume` if the pause times out first. */
inline drain() {
    do
#ifdef WITHOUT_THE_LOCK_AROUND_BOTH_READS
    :: queued == 0 ->
        if
        :: markers == 0 -> break
        :: else
        fi
#else
    :: queued == 0 && markers == 0 -> break
#endif
    :: slice()
    :: goto resume
    od
}

init {
    byte me = STOPPER;
    atomic { run worker(1); run worker(2); run mutator(3); run mutator(4) }
    do
    :: !ended && queued == 0 && markers == 0 ->
        stopped = true;
#ifndef WITHOUT_WAITING_FOR_CRITICAL_SECTIONS
        !in_critical_section[3] && !in_critical_section[4];
#endif
#ifndef WITHOUT_FLUSHING_THE_SATB_BUFFERS
        d_step { queued = queued + TOTAL(satb_count); satb_count[3] = 0; satb_count[4] = 0 }
#endif
        drain();
        if
        :: !is_weak_processing ->
            /* Clearing is work too, and finalizers may resurrect an object. */
            atomic { assert(NO_WORK); is_weak_processing = true; queued++; white = 1 }
#ifndef WITHOUT_DRAINING_DURING_WEAK_PROCESSING
            drain()
#endif
        :: else
        fi;
        atomic { assert(NO_WORK); ended = true }
resume:
        stopped = false
    :: ended -> break
    od
}
