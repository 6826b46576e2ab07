/* A fork while other threads enter the runtime. It models runtime/sched/fork.c, machine_enter, and
 * the preemption of a worker that holds a lock which libc's fork takes.
 *
 * Claims: at the fork no thread is updating a channel, and the fork does not deadlock.
 *
 * A thread's store to held_ranks may stay in its store buffer until a barrier. */

bool is_gate_closed;

/* The thread that uses a channel. */
bool held_ranks, is_store_buffered, is_updating_channel;

/* The worker that is preempted. */
bool libc_lock, is_in_handler, is_preempted;

inline drain_store_buffer() {
    d_step { held_ranks = held_ranks || is_store_buffered; is_store_buffered = false }
}

active proctype store_buffer() {
end:
    do
    :: is_store_buffered -> drain_store_buffer()
    od
}

active proctype channel_user() {
    bool saw_closed_gate;
    byte round;
    for (round : 1 .. 2) {
        is_store_buffered = true;
        saw_closed_gate = is_gate_closed;
        if
        :: !saw_closed_gate -> is_updating_channel = true; is_updating_channel = false
        :: else
        fi;
        d_step { is_store_buffered = false; held_ranks = false }
        !saw_closed_gate || !is_gate_closed
    }
}

/* No other thread gives it a processor, since they may all be waiting at the gate. */
active proctype worker() {
    d_step { !libc_lock; libc_lock = true }
    is_in_handler = true;
#ifdef WITHOUT_DISABLING_PREEMPTION
    is_preempted = true;
#else
    if
    :: !is_gate_closed -> is_preempted = true
    :: else
    fi;
#endif
    is_in_handler = false;
end:
    !is_preempted;
    libc_lock = false
}

active proctype forking_thread() {
    is_gate_closed = true;
#ifndef WITHOUT_THE_PROCESS_BARRIER
    drain_store_buffer();
#endif
#ifndef WITHOUT_AWAITING_THREADS_INSIDE
    !held_ranks;
    !is_in_handler;
#endif
#ifndef WITHOUT_RESUMING_PREEMPTED_WORKERS
    is_preempted = false;
#endif
    d_step { !libc_lock; libc_lock = true }
    assert(!is_updating_channel);
    libc_lock = false;
    is_gate_closed = false
}
