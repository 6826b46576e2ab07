/* One wait with a deadline, which a sender and the clock race to end. It models wait_queue.h, wait.c,
 * scheduler_park and choose_goroutine in scheduler.c, and the note in machine.c, in runtime/sched/.
 *
 * Claims: the waiter is woken exactly once, and has the value if and only if the sender sent it. A
 * goroutine never runs on two threads at once. No thread touches the waiter's frame after it
 * returns.
 *
 * The waiter is a goroutine or an external thread. Its deadline may never come. */

#define NO_WINNER 0
#define SENDER 1
#define TIMED_OUT 2

#define CLEAR 0
#define SLEEPING 1
#define WOKEN 2

bool is_thread, has_deadline;

/* In the waiter's frame. */
bool frame_is_live = true;
byte winner = NO_WINNER;
bool received;

bool queue_lock, is_queued;
bool heap_lock, timer_is_set;

byte ready;                  /* its entries in the run queues */
bool stack_pointer, resumed; /* the goroutine's registers are saved; another worker has it */
bool is_on_stack = true;

byte note = CLEAR;
bool in_futex;

bool sent;

inline acquire(lock) {
    d_step { !lock; lock = true }
}

/* arbiter_claim */
inline claim(claimer) {
#ifdef WITHOUT_AN_ATOMIC_CLAIM
    won = winner == NO_WINNER;
    winner = (won -> claimer : winner)
#else
    d_step { assert(frame_is_live); won = winner == NO_WINNER; winner = (won -> claimer : winner) }
#endif
}

/* wakeup_goroutine */
inline wake() {
    if
    :: is_thread ->
        d_step { won = note == SLEEPING; note = WOKEN }
        in_futex = in_futex && !won
    :: else -> ready++
    fi
}

/* machine_wait. Leaves in `was_woken` what that returns. */
inline wait_on_note(may_time_out) {
#ifdef WITHOUT_KEEPING_AN_EARLY_WAKE_UP
    note = SLEEPING;
#else
    note = (note == CLEAR -> SLEEPING : note);
#endif
    do
    :: note == SLEEPING ->
        in_futex = note == SLEEPING;
        if
        :: !in_futex
        :: may_time_out -> in_futex = false; break
        fi
    :: else -> break
    od;
    atomic { was_woken = note == WOKEN; note = CLEAR }
}

inline thread_wait_until() {
    wait_on_note(has_deadline);
    if
    :: !was_woken ->
        claim(TIMED_OUT);
#ifndef WITHOUT_AWAITING_THE_WINNERS_WAKE_UP
        if
        :: !won -> wait_on_note(false)
        :: else
        fi
#endif
    :: else
    fi
}

inline goroutine_wait_until() {
    acquire(heap_lock);
    timer_is_set = true;
    heap_lock = false;
    if
    :: d_step { ready > 0; ready-- } /* its own worker finds it in the queue, and does not switch */
    :: true ->
        is_on_stack = false;
        stack_pointer = true;
        resumed
    fi;
#ifndef WITHOUT_REMOVING_THE_TIMER
    if
    :: winner != TIMED_OUT -> acquire(heap_lock); timer_is_set = false; heap_lock = false
    :: else
    fi
#endif
}

proctype waiter() {
    bool won, was_woken;
    acquire(queue_lock);
    is_queued = true;
    queue_lock = false;
    if
    :: is_thread -> thread_wait_until()
    :: else -> goroutine_wait_until()
    fi;
#ifndef WITHOUT_LEAVING_THE_QUEUE
    if
    :: winner != SENDER -> acquire(queue_lock); is_queued = false; queue_lock = false
    :: else
    fi;
#endif
    d_step { assert(received == (winner == SENDER)); frame_is_live = false }
}

proctype sender() {
    bool won;
end:
    d_step { !queue_lock && is_queued; queue_lock = true; is_queued = false }
    claim(SENDER);
    queue_lock = false;
    if
    :: won -> d_step { assert(frame_is_live); received = true; sent = true }; wake()
    :: else
    fi
}

/* timer_heap_run and fire_timeout */
proctype clock() {
    bool won;
end:
    d_step { has_deadline && !heap_lock && timer_is_set; heap_lock = true; timer_is_set = false }
    claim(TIMED_OUT);
    if
    :: won -> wake()
    :: else
    fi;
    heap_lock = false
}

proctype other_worker() {
end:
    d_step { ready > 0; ready-- }
#ifndef WITHOUT_AWAITING_THE_STACK_POINTER
    stack_pointer;
#endif
    d_step { assert(!is_on_stack); stack_pointer = false; is_on_stack = true; resumed = true }
}

init {
    atomic {
        if :: is_thread = true :: is_thread = false fi;
        if :: has_deadline = true :: has_deadline = false fi;
        run waiter(); run sender(); run clock(); run other_worker()
    }
    timeout;
    assert(!frame_is_live && sent == (winner == SENDER) && ready == 0 && note == CLEAR)
}
