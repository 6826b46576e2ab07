/* Stopping the world: gc/threads/handshake.c, stop_the_world.c and blocking_region.c.
 *
 * Each thread runs, sleeps in blocking regions, enters critical sections, masks the stop signal,
 * and makes calls in which no signal reaches it. The stopper takes pauses, and may time out on any
 * thread that is yet to take its signal. The second thread is unknown until a pause discovers it.
 *
 * Checked: no thread runs the program's code in a complete pause; the first signal of a request
 * interrupts no call in a region; pending_count returns to 0; the stopper is never blocked by a
 * thread that cannot take a signal; and one that masks only the stop signal does acknowledge. */

#define THREAD_COUNT 2
#define PAUSE_COUNT 2

mtype = { RUNNING, REQUESTED, STOPPED, BLOCKED, HELD, OVERDUE, STANDBY };

mtype state[THREAD_COUNT] = RUNNING;
bool is_known[THREAD_COUNT];
bool has_stop_signal[THREAD_COUNT], has_fallback_signal[THREAD_COUNT];
bool is_unsignalled[THREAD_COUNT]; /* the first signal of its request is yet to be taken */
bool masks_stop_signal[THREAD_COUNT];
bool is_unreachable[THREAD_COUNT];
bool was_on_standby[THREAD_COUNT];
byte pending_count;
bool is_scanning;

#define IS_REQUESTED(t) (state[t] == REQUESTED || state[t] == OVERDUE)
#define HAS_SIGNAL(t) (has_fallback_signal[t] || (has_stop_signal[t] && !masks_stop_signal[t]))

inline acknowledge(t) {
    atomic {
        if
        :: state[t] == REQUESTED -> state[t] = STOPPED; must_count = true
        :: state[t] == OVERDUE -> state[t] = STANDBY
        :: else
        fi
    }
    atomic { pending_count = pending_count - must_count; must_count = false }
    if
    :: state[t] != STOPPED && state[t] != STANDBY
#ifdef WITHOUT_STANDBY_COMPARE_AND_SWAP
    :: state[t] == STANDBY -> state[t] = RUNNING
#else
    :: atomic { state[t] == STANDBY -> state[t] = RUNNING }
#endif
    fi
}

inline take_signal(t) {
    atomic {
        has_fallback_signal[t] = false;
        has_stop_signal[t] = false; /* taken, or discarded by the fallback handler */
        is_unsignalled[t] = false
    }
}

proctype thread(byte t) {
    bool must_count;
    bool only_computes; /* from now on, so nothing but a signal stops it */
end:
    do
    :: HAS_SIGNAL(t) -> take_signal(t); acknowledge(t)
    :: atomic { is_scanning -> assert(false) } /* the program's code may not run now */
    :: atomic { !masks_stop_signal[t] -> masks_stop_signal[t] = true }

    /* A critical section. */
    :: HAS_SIGNAL(t) ->
        take_signal(t);
#ifndef WITHOUT_RAISING_DEFERRED_SIGNAL
        has_fallback_signal[t] = IS_REQUESTED(t)
#endif

    :: atomic { !only_computes -> only_computes = true }

    /* An uninterruptible call, which may never return. */
    :: !only_computes -> is_unreachable[t] = true;
        if
        :: is_unreachable[t] = false
        :: break
        fi

    /* A blocking region. */
    :: atomic {
#ifdef WITHOUT_REFUSING_ENTRY_WHEN_OVERDUE
            !only_computes && is_known[t] && (state[t] == RUNNING || state[t] == OVERDUE) ->
#else
            !only_computes && is_known[t] && state[t] == RUNNING ->
#endif
            state[t] = BLOCKED;
            assert(!is_unsignalled[t])
        }
#ifdef WITHOUT_WAITING_WHILE_HELD
        state[t] = RUNNING
#else
        atomic { state[t] == BLOCKED -> state[t] = RUNNING }
#endif
    od
}

inline request(t) {
    atomic {
        was_on_standby[t] = state[t] == STANDBY;
        if
        :: state[t] == STANDBY -> state[t] = STOPPED
        :: state[t] == BLOCKED -> state[t] = HELD
        :: state[t] == RUNNING -> state[t] = REQUESTED; pending_count++; must_signal = true
        :: else -> assert(false)
        fi
    }
    atomic {
        if
        :: must_signal -> has_stop_signal[t] = true; is_unsignalled[t] = state[t] == REQUESTED
        :: else
        fi;
        must_signal = false
    }
}

/* The timeout is modelled as certain only for an unreachable thread, so a reachable one that never
 * acknowledges blocks the stopper, and is reported. */
inline wait_for_acknowledgement(t) {
    do
    :: state[t] != REQUESTED -> break
#ifndef WITHOUT_FALLBACK_SIGNAL
    :: atomic {
            state[t] == REQUESTED && has_stop_signal[t] && masks_stop_signal[t] && !has_fallback_signal[t] ->
            has_fallback_signal[t] = true
        }
#endif
#ifndef WITHOUT_TIMEOUT
    :: atomic {
            state[t] == REQUESTED && (is_unreachable[t] || HAS_SIGNAL(t)) ->
            state[t] = OVERDUE;
            pending_count--;
#ifndef WITHOUT_ABANDONING_THE_PAUSE
            is_complete = false
#endif
        }
#endif
    od
}

inline resume(t) {
    atomic {
        if
        :: state[t] == HELD -> state[t] = BLOCKED
        :: state[t] == STOPPED -> state[t] = (!is_complete && was_on_standby[t] -> STANDBY : RUNNING)
        :: else
        fi
    }
}

init {
    byte pause_index;
    bool is_complete, must_signal;
    atomic { is_known[0] = true; run thread(0); run thread(1) }
    for (pause_index : 1 .. PAUSE_COUNT) {
        if
#ifndef WITHOUT_SKIPPING_PAUSES_WHILE_OVERDUE
        :: state[0] == OVERDUE || state[1] == OVERDUE
        :: else ->
#else
        :: true ->
#endif
            is_complete = true;
            request(0);
            if
            :: is_known[1] -> request(1)
            :: else
            fi;
            wait_for_acknowledgement(0);
#ifndef WITHOUT_DISCOVERY
            if
            :: !is_known[1] && is_complete -> is_known[1] = true; request(1)
            :: else
            fi;
#endif
            wait_for_acknowledgement(1);
            if
            :: is_complete -> pending_count == 0; is_scanning = true; is_scanning = false
            :: else
            fi;
            resume(0);
            resume(1)
        fi
    }
}
