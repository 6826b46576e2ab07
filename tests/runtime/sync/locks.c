#include "runtime/tasks.h"

static dusk_mutex mutex;
static dusk_rwmutex rwmutex;
static dusk_cond cond;
static atomic_int step;
static volatile long guarded, mirror;

static void add_under_mutex(void *index) {
    for (int i = 0; i < 5000; i++) {
        if (i % 3 || !dusk_mutex_try_lock(&mutex))
            dusk_mutex_lock(&mutex);
        long observed = guarded;
        if (i % 50 == NUMBER(index))
            dusk_yield();
        if (i % 2000 == NUMBER(index))
            dusk_sleep(2 * DUSK_MILLISECOND);
        guarded = observed + 1;
        dusk_mutex_unlock(&mutex);
    }
}

CASE(a_mutex_excludes_goroutines_and_threads) {
    task_start_many(add_under_mutex, 19);
    add_under_mutex(ARGUMENT(19));
    task_wait_all();
    REQUIRE(guarded == 20 * 5000 && dusk_mutex_try_lock(&mutex) && !dusk_mutex_try_lock(&mutex));
}

static void lock_in_turn(void *index) {
    dusk_mutex_lock(&mutex);
    REQUIRE(step++ == NUMBER(index));
    dusk_mutex_unlock(&mutex);
}

/* The holder never waits with the mutex unlocked, so a waiter gets it only by being handed it. */
GO_CASE(a_starving_waiter_is_handed_the_mutex, .options = "GOMAXPROCS=1,sysmon=0") {
    dusk_mutex_lock(&mutex);
    for (size_t i = 0; i < 3; i++) {
        task_start(lock_in_turn, ARGUMENT(i));
        wait_for_dump_lines("waiting for a mutex", i + 1);
    }
    for (int round = 0; step < 3; round++) {
        REQUIRE(round < 10);
        dusk_sleep(2 * DUSK_MILLISECOND);
        dusk_mutex_unlock(&mutex);
        dusk_mutex_lock(&mutex);
    }
    task_wait_all();
}

struct counted {
    dusk_mutex mutex;
    int references;
};

static void drop_reference(void *argument) {
    struct counted *object = argument;
    dusk_mutex_lock(&object->mutex);
    bool is_last = !--object->references;
    dusk_yield();
    dusk_mutex_unlock(&object->mutex);
    if (is_last)
        memset(object, 0xff, sizeof *object);
}

CASE(the_last_holder_may_free_a_mutex) {
    static struct counted objects[5000];
    for (size_t i = 0; i < 5000; i++) {
        objects[i].references = 3;
        for (int holder = 0; holder < 3; holder++)
            task_start(drop_reference, &objects[i]);
    }
    task_wait_all();
    for (size_t i = 0; i < sizeof objects; i++)
        REQUIRE(((uint8_t *)objects)[i] == 0xff);
}

static void read_or_write(void *index) {
    for (int i = 0; i < 3000; i++) {
        if ((i + NUMBER(index)) % 8 == 0) {
            if (i % 3 || !dusk_rwmutex_try_lock(&rwmutex))
                dusk_rwmutex_lock(&rwmutex);
            guarded++;
            dusk_yield();
            mirror++;
            dusk_rwmutex_unlock(&rwmutex);
        } else {
            if (i % 3 || !dusk_rwmutex_try_read_lock(&rwmutex))
                dusk_rwmutex_read_lock(&rwmutex);
            long observed = mirror;
            dusk_yield();
            REQUIRE(guarded == observed);
            dusk_rwmutex_read_unlock(&rwmutex);
        }
    }
}

CASE(a_writer_excludes_readers_and_writers) {
    task_start_many(read_or_write, 16);
    task_wait_all();
    REQUIRE(guarded == 16 * 3000 / 8);
}

static void write_first(void *) {
    dusk_rwmutex_lock(&rwmutex);
    REQUIRE(step++ == 0 && !dusk_rwmutex_try_read_lock(&rwmutex));
    dusk_rwmutex_unlock(&rwmutex);
}

static void read_second(void *) {
    dusk_rwmutex_read_lock(&rwmutex);
    REQUIRE(step++ == 1);
    dusk_rwmutex_read_unlock(&rwmutex);
}

CASE(readers_share_until_a_writer_waits) {
    dusk_rwmutex_read_lock(&rwmutex);
    REQUIRE(dusk_rwmutex_try_read_lock(&rwmutex) && !dusk_rwmutex_try_lock(&rwmutex));
    task_start(write_first, nullptr);
    wait_for_dump_lines("waiting for a write lock", 1);
    task_start(read_second, nullptr);
    wait_for_dump_lines("waiting for a read lock", 1);
    dusk_rwmutex_read_unlock(&rwmutex);
    dusk_rwmutex_read_unlock(&rwmutex);
    task_wait_all();
    REQUIRE(step == 2);
}

static void signal_done(void *group) {
    step++;
    dusk_waitgroup_done(group);
}

GO_CASE(a_waitgroup_may_be_freed_as_soon_as_the_wait_returns) {
    static dusk_waitgroup groups[20000];
    for (int i = 0; i < 20000; i++) {
        dusk_waitgroup_add(&groups[i], 3);
        for (int child = 0; child < 3; child++)
            dusk_go(signal_done, &groups[i]);
        spin_for(i % 64 * 100);
        dusk_waitgroup_wait(&groups[i]);
        REQUIRE(step == 3 * (i + 1));
        memset(&groups[i], 0xff, sizeof *groups);
    }
    for (size_t i = 0; i < sizeof groups; i++)
        REQUIRE(((uint8_t *)groups)[i] == 0xff);
}

static void wait_for_signal(void *index) {
    dusk_mutex_lock(&mutex);
    dusk_cond_wait(&cond, &mutex);
    REQUIRE(!dusk_mutex_try_lock(&mutex) && (step >= 2 || step == NUMBER(index)));
    step++;
    dusk_mutex_unlock(&mutex);
}

CASE(a_signal_wakes_the_longest_waiter_and_a_broadcast_all) {
    dusk_cond_signal(&cond);
    for (size_t i = 0; i < 5; i++) {
        task_start(wait_for_signal, ARGUMENT(i));
        wait_for_dump_lines("waiting on a cond", i + 1);
        dusk_mutex_lock(&mutex);
        dusk_mutex_unlock(&mutex);
    }
    for (int i = 1; i <= 2; i++) {
        dusk_cond_signal(&cond);
        wait_for_count(&step, i);
        wait_for_dump_lines("waiting on a cond", 5 - (size_t)i);
    }
    dusk_mutex_lock(&mutex);
    int64_t deadline = dusk_after(DUSK_MILLISECOND);
    REQUIRE(!dusk_cond_wait_until(&cond, &mutex, deadline) && dusk_now() >= deadline && step == 2);
    dusk_cond_broadcast(&cond);
    dusk_mutex_unlock(&mutex);
    task_wait_all();
}

static void count_in_turn(void *index) {
    dusk_mutex_lock(&mutex);
    for (long turn = NUMBER(index); turn < 20000; turn += 4) {
        while (guarded != turn)
            dusk_cond_wait_until(&cond, &mutex, turn % 3 ? DUSK_NEVER : dusk_after(turn % 9000));
        guarded++;
        dusk_cond_broadcast(&cond);
    }
    dusk_mutex_unlock(&mutex);
}

CASE(a_cond_loses_no_signal) {
    task_start_many(count_in_turn, 4);
    task_wait_all();
    REQUIRE(guarded == 20000);
}

static dusk_once once;

static void initialize_once(void *should_panic) {
    dusk_sleep(2 * DUSK_MILLISECOND);
    guarded++;
    if (should_panic)
        dusk_panic("no luck");
}

static void call_dusk_once(void *should_panic) {
    dusk_once_call(&once, initialize_once, should_panic);
    REQUIRE(guarded == 1);
}

static void call_once_without_panic(void *) {
    call_dusk_once(nullptr);
}

CASE(once_runs_once_and_the_others_wait) {
    task_start_many(call_once_without_panic, 50);
    task_wait_all();
}

CASE(a_once_that_panics_is_done) {
    require_panic(call_dusk_once, &once, "no luck");
    call_dusk_once(&once);
}

static void misuse_lock(void *misuse_kind) {
    static dusk_waitgroup group;
    switch (NUMBER(misuse_kind)) {
    case 0:
        dusk_mutex_unlock(&mutex);
        break;
    case 1:
        dusk_cond_wait(&cond, &mutex);
        break;
    case 2:
        dusk_rwmutex_unlock(&rwmutex);
        break;
    case 3:
        dusk_rwmutex_read_unlock(&rwmutex);
        break;
    default:
        dusk_waitgroup_add(&group, 1);
        dusk_waitgroup_add(&group, -2);
    }
}

GO_CASE(misuse_of_a_lock_panics_and_leaves_it_usable) {
    require_panic(misuse_lock, ARGUMENT(0), "dusk_mutex_unlock: the mutex is not locked");
    require_panic(misuse_lock, ARGUMENT(1), "dusk_cond_wait: the mutex is not locked");
    require_panic(misuse_lock, ARGUMENT(2), "not locked for writing");
    require_panic(misuse_lock, ARGUMENT(3), "not locked for reading");
    require_panic(misuse_lock, ARGUMENT(4), "the count of a waitgroup is negative");
    REQUIRE(dusk_mutex_try_lock(&mutex) && dusk_rwmutex_try_lock(&rwmutex));
}
