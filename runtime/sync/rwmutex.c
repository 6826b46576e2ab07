/* Writers queue on a mutex. Its holder adds WRITER to `readers`, which makes later readers wait on
 * `reader_gate`, and then waits for the earlier ones. Each of those decrements `departing` as it
 * unlocks. The writer adds their number to it, perhaps after some have unlocked, and the thread
 * that brings it to zero knows that all have. */
#include <dusk/panic.h>

#include "runtime/sync/mutex.h"

constexpr unsigned WRITER = 1U << 31;

/* A reader or writer that was woken holds the mutex, and goes on holding it in the child. */
static void abandon_read_wait(void *object, bool is_parked) {
    dusk_rwmutex *mutex = object;
    if (is_parked) {
        mutex->reader_gate.waiters = (struct dusk_waiters){};
        mutex->readers--;
    }
}

static void abandon_write_wait(void *object, bool is_parked) {
    dusk_rwmutex *mutex = object;
    if (is_parked)
        *mutex = (dusk_rwmutex){.readers = mutex->readers & ~WRITER};
}

static void semaphore_acquire(struct dusk_semaphore *semaphore, enum wait_reason reason,
                              struct wait_record record) {
    struct machine *machine = runtime_enter();
    spin_lock(&semaphore->lock);
    if (semaphore->count) {
        semaphore->count--;
        spin_unlock(&semaphore->lock);
    } else {
        struct dusk_waiter waiter = {.goroutine = scheduler_prepare_wait(machine, reason)};
        wait_record_begin(waiter.goroutine, &record);
        waiters_push(&semaphore->waiters, &waiter);
        spin_unlock(&semaphore->lock);
        machine = scheduler_park(machine);
        wait_record_end(waiter.goroutine);
    }
    machine_leave(machine);
}

static void semaphore_release(struct dusk_semaphore *semaphore, unsigned count) {
    struct dusk_waiters claimed = {};
    struct machine *machine = runtime_enter();
    spin_lock(&semaphore->lock);
    semaphore->count += count - (unsigned)waiters_claim_many(&semaphore->waiters, &claimed, count);
    spin_unlock(&semaphore->lock);
    waiters_wake_all(machine, &claimed, 0);
    machine_leave(machine);
}

/* For ThreadSanitizer, writers release the first address and readers the second. */
#define WRITE_SYNC_ADDRESS(mutex) (&(mutex)->readers)
#define READ_SYNC_ADDRESS(mutex) (&(mutex)->departing)

void dusk_rwmutex_read_lock(dusk_rwmutex *mutex) {
    if (UNLIKELY(AO_int_fetch_and_add1_full(&mutex->readers) & WRITER))
        semaphore_acquire(&mutex->reader_gate, WAIT_READ_LOCK,
                          (struct wait_record){abandon_read_wait, mutex});
    sanitizer_acquire(WRITE_SYNC_ADDRESS(mutex));
}

bool dusk_rwmutex_try_read_lock(dusk_rwmutex *mutex) {
    for (unsigned readers; !((readers = AO_int_load(&mutex->readers)) & WRITER);) {
        if (AO_int_compare_and_swap_full(&mutex->readers, readers, readers + 1)) {
            sanitizer_acquire(WRITE_SYNC_ADDRESS(mutex));
            return true;
        }
    }
    return false;
}

void dusk_rwmutex_read_unlock(dusk_rwmutex *mutex) {
    sanitizer_release(READ_SYNC_ADDRESS(mutex));
    unsigned readers = AO_int_fetch_and_sub1_full(&mutex->readers);
    if (UNLIKELY(!(readers & ~WRITER))) {
        AO_int_fetch_and_add1_full(&mutex->readers);
        dusk_panic("dusk_rwmutex_read_unlock: the mutex is not locked for reading");
    }
    if (UNLIKELY(readers & WRITER) && AO_int_fetch_and_sub1_full(&mutex->departing) == 1)
        semaphore_release(&mutex->writer_gate, 1);
}

void dusk_rwmutex_lock(dusk_rwmutex *mutex) {
    mutex_lock(&mutex->writers);
    unsigned readers = AO_int_fetch_and_add_full(&mutex->readers, WRITER);
    if (readers && AO_int_fetch_and_add_full(&mutex->departing, readers) + readers)
        semaphore_acquire(&mutex->writer_gate, WAIT_WRITE_LOCK,
                          (struct wait_record){abandon_write_wait, mutex});
    sanitizer_acquire(READ_SYNC_ADDRESS(mutex));
}

bool dusk_rwmutex_try_lock(dusk_rwmutex *mutex) {
    if (!mutex_try_lock(&mutex->writers))
        return false;
    if (!AO_int_compare_and_swap_full(&mutex->readers, 0, WRITER)) {
        mutex_unlock(&mutex->writers);
        return false;
    }
    sanitizer_acquire(READ_SYNC_ADDRESS(mutex));
    return true;
}

void dusk_rwmutex_unlock(dusk_rwmutex *mutex) {
    if (UNLIKELY(!(AO_int_load(&mutex->readers) & WRITER)))
        dusk_panic("dusk_rwmutex_unlock: the mutex is not locked for writing");
    sanitizer_release(WRITE_SYNC_ADDRESS(mutex));
    unsigned readers = AO_int_fetch_and_add_full(&mutex->readers, WRITER) - WRITER;
    if (readers)
        semaphore_release(&mutex->reader_gate, readers);
    mutex_unlock(&mutex->writers);
}
