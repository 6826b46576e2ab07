/* An exiting thread writes a record with a magic number into a thread-local. That is in the same
 * mapping as its stack, so the record stays valid until the stack is unmapped or reused. */
#include "alloc/malloc/exited_stacks.h"

#include <pthread.h>
#include <sys/syscall.h>

#include "base/atomic.h"
#include "base/os.h"

/* glibc releases the pages further down. Above a destructor there are only frames of libc. */
constexpr size_t RESIDENT_BYTES_BELOW_FRAME = 24 * KIB;
constexpr size_t DEAD_BYTES_ABOVE_FRAME = 256;

static THREAD_LOCAL struct exit_record {
    uintptr_t magic, low, high;
    pid_t thread_id;
} exit_record;

/* Atomic. A ring buffer of record addresses. */
static AO_t record_addresses[EXITED_STACKS_MAX];
static AO_t record_count;

static uintptr_t compute_magic(uintptr_t address) {
    return ~address ^ 0x5ea1;
}

/* nullptr for a stack that the program supplied, and may reuse for anything. Only libc's stacks
 * have a guard. */
static void *get_libc_stack_bottom(void) {
    pthread_attr_t attributes;
    if (os_get_thread_id() == getpid() ||
        PRESERVE_ERRNO(pthread_getattr_np(pthread_self(), &attributes)) != 0)
        return nullptr;
    void *bottom = nullptr;
    size_t size = 0, guard = 0;
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_getguardsize(&attributes, &guard);
    pthread_attr_destroy(&attributes);
    return guard ? bottom : nullptr;
}

void exited_stacks_record(void) {
    uintptr_t bottom = (uintptr_t)get_libc_stack_bottom();
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    if (!bottom)
        return;
    exit_record = (struct exit_record){compute_magic((uintptr_t)&exit_record),
                                       max_size(bottom, frame - RESIDENT_BYTES_BELOW_FRAME),
                                       frame + DEAD_BYTES_ABOVE_FRAME, os_get_thread_id()};
    AO_store_release(&record_addresses[AO_fetch_and_add1(&record_count) % EXITED_STACKS_MAX],
                     (AO_t)&exit_record);
}

void exited_stacks_visit(long memory_descriptor,
                         void (*visit)(uintptr_t start, size_t size, void *argument),
                         void *argument) {
    for (size_t i = 0; i < EXITED_STACKS_MAX; i++) {
        uintptr_t address = AO_load_acquire(&record_addresses[i]);
        struct exit_record copy = {0};
        if (address &&
            OS_SYSCALL(SYS_pread64, memory_descriptor, &copy, sizeof copy, address) ==
                sizeof copy &&
            copy.magic == compute_magic(address) && !os_signal_thread(copy.thread_id, 0))
            visit(copy.low, copy.high - copy.low, argument);
    }
}
