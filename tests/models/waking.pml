/* Workers that go to sleep while an external thread adds goroutines. It models idle.c, search.c,
 * wakeup_enqueue_global in wakeup.c, worker_request.c and thread_spawner.c, in runtime/sched/.
 *
 * Claim: at quiescence, no goroutine waits while a processor is idle.
 *
 * There are two processors, and no worker until one is requested. A goroutine may run for ever.
 * Neither sysmon nor a sleeper's deadline may be relied on, though a deadline may expire. Each
 * d_step on `idle_processors` or `listed` is one critical section of the idle lock. parking.pml
 * checks the note. */

#define PROCESSORS 2
#define WORKERS 2
#define GOROUTINES 2

byte global_queue;
byte ring[WORKERS];

byte idle_processors = PROCESSORS, spinning_count;
bool listed[WORKERS], has_next_processor[WORKERS], woken[WORKERS];
byte deadlines = 1;

#define REQUEST_NONE 0
#define REQUEST_POSTED 1
#define REQUEST_TAKEN 2

byte worker_request = REQUEST_NONE, worker_count;

#define HAS_SLEEPER (listed[0] || listed[1])

/* These two read one word at a time, and leave their result in `result`. */
inline idle_needs_spinner() {
    result = idle_processors > 0;
    result = result && spinning_count == 0
}

inline has_work_for_a_spinner() {
    idle_needs_spinner();
    if
    :: result ->
        result = ring[0] > 0;
        result = result || ring[1] > 0;
        result = result || global_queue > 0
    :: else
    fi
}

inline transfer_to_idle_worker(worker) {
    d_step {
        idle_processors > 0 && listed[worker];
        idle_processors--; listed[worker] = false; has_next_processor[worker] = true
    }
    d_step { assert(!woken[worker]); woken[worker] = true }
}

/* idle_wake_spinner, if `result`. */
inline wake_spinner() {
    if
    :: result && !HAS_SLEEPER -> result = worker_request == REQUEST_NONE
    :: else
    fi;
    d_step { result = result && spinning_count == 0; spinning_count = spinning_count + result }
    if
    :: result ->
        if
        :: transfer_to_idle_worker(0)
        :: transfer_to_idle_worker(1)
        :: d_step { idle_processors == 0 || !HAS_SLEEPER; result = idle_processors > 0; spinning_count-- }
#ifndef WITHOUT_REQUESTING_A_WORKER
            worker_request = (result && worker_request == REQUEST_NONE -> REQUEST_POSTED : worker_request)
#endif
        fi;
        result = false
    :: else
    fi
}

inline wake_if_needed() {
    has_work_for_a_spinner();
    wake_spinner()
}

inline end_spinning() {
    d_step { spinning_count = spinning_count - is_spinning; is_spinning = false }
}

inline wait_for_wake_up() {
    d_step { woken[self_id]; woken[self_id] = false; was_woken = true }
}

inline wait_for_work() {
    do
    ::  listed[self_id] = true;
#ifndef WITHOUT_THE_SLEEPERS_RECHECK
        has_work_for_a_spinner();
#endif
        if
        :: !result ->
            if
            :: d_step { deadlines > 0; deadlines-- }
                if :: result = true :: result = false fi
            :: true ->
end_asleep:
                wait_for_wake_up()
            fi
        :: else
        fi;
        /* stop_sleeping */
        if
        :: has_next_processor[self_id] ->
            if
            :: !was_woken -> wait_for_wake_up()
            :: else
            fi;
            d_step { has_next_processor[self_id] = false; is_spinning = true; was_woken = false; result = false }
            break
        :: d_step {
                !has_next_processor[self_id];
                listed[self_id] = false;
                is_spinning = result && idle_processors > 0; result = false;
                idle_processors = idle_processors - is_spinning; spinning_count = spinning_count + is_spinning
            }
            if
            :: is_spinning -> break
            :: else
            fi
        fi
    od
}

/* What is taken from a queue is in no other for a moment. */
inline find_work() {
    d_step { taken = global_queue; global_queue = 0 }
    if
    :: taken == 0 ->
        result = !is_spinning && 2 * spinning_count < PROCESSORS - idle_processors;
        d_step { spinning_count = spinning_count + result; is_spinning = is_spinning || result; result = false }
        d_step { taken = is_spinning && ring[1 - self_id] > 0; ring[1 - self_id] = ring[1 - self_id] - taken }
    :: else
    fi;
    d_step { ring[self_id] = ring[self_id] + taken; taken = 0 }
}

proctype worker(bit self_id) {
    bool result, is_spinning, was_woken;
    byte taken;
    worker_request = REQUEST_NONE;
    do
    ::  wait_for_work();
        do
        ::  if
            :: ring[self_id] == 0 -> find_work()
            :: else
            fi;
            if
            :: d_step { ring[self_id] > 0; ring[self_id]-- }
                /* idle_end_spinning */
                end_spinning();
#ifndef WITHOUT_WAKING_THE_NEXT_SPINNER
                wake_if_needed();
#endif
                if
                :: true
                :: true ->
end_running:
                    false
                fi
            :: ring[self_id] == 0 && is_spinning /* it may keep spinning */
            :: ring[self_id] == 0 -> break
            fi
        od;
        /* idle_release */
        idle_processors++;
        end_spinning()
    od
}

active proctype thread_spawner() {
    bool result;
end:
    do
    :: d_step { worker_request == REQUEST_POSTED; worker_request = REQUEST_TAKEN }
        if
        :: worker_count < WORKERS -> atomic { run worker(worker_count); worker_count++ }
        :: else -> worker_request = REQUEST_NONE; wake_if_needed()
        fi
    od
}

active proctype producer() {
    bool result;
    byte added;
    for (added : 1 .. GOROUTINES) {
#ifdef WITHOUT_THE_PRODUCERS_BARRIER
        /* The processor lets the loads pass the store. */
        idle_needs_spinner();
        global_queue++;
#else
        global_queue++;
        idle_needs_spinner();
#endif
        wake_spinner();
        if
        :: true
        :: true -> break
        fi
    }
    timeout;
    assert(global_queue + ring[0] + ring[1] == 0 || idle_processors == 0)
}
