/* Pointers that only the kernel holds: the data of an epoll registration, and a signal stack. */
#include <dusk/lifetime.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "base/interpose.h"
#include "base/sanitizers.h"
#include "gc/roots/libc_roots.h"

static bool is_open(uint32_t descriptor) {
    return OS_SYSCALL(SYS_fcntl, descriptor, F_GETFD) >= 0;
}

/* From <linux/kcmp.h>, which a musl toolchain may lack. */
static constexpr int KCMP_EPOLL_TARGET = 7;
struct epoll_slot {
    uint32_t epoll, target, duplicate_index;
};

/* kcmp fails with ENOENT if `epoll` has no registration that was made with the number `target`. */
static bool has_target(uint32_t epoll, uint32_t target) {
    struct epoll_slot slot = {epoll, target, 0};
    long process = OS_SYSCALL(SYS_getpid);
    return OS_SYSCALL(SYS_kcmp, process, process, KCMP_EPOLL_TARGET, (long)epoll, &slot) >= 0;
}

/* A registration outlives its target descriptor while a duplicate of that is open, here or in a
 * child process. */
static bool is_registered(uintptr_t key) {
    uint32_t epoll = (uint32_t)(key >> 32);
    uint32_t target = (uint32_t)key;
    return is_open(epoll) && (is_open(target) || has_target(epoll, target));
}

/* The key is the epoll descriptor above the target descriptor. */
static struct libc_root_class epoll_data = {.is_in_use = is_registered};

static void set_epoll_data(uintptr_t key, uintptr_t data) {
    if (data) {
        libc_roots_pin(&epoll_data, key, data);
        libc_roots_unpin(&epoll_data, key);
    }
}

/* The entry changes before the call: once the kernel has the new data, another thread may get an
 * event and replace it again. Meanwhile this frame keeps the old data alive. */
static NOINLINE int update_registration(typeof(epoll_ctl) *original, int epoll, int operation,
                                        int descriptor, struct epoll_event *event, uintptr_t data) {
    uintptr_t key = (uintptr_t)(uint32_t)epoll << 32 | (uint32_t)descriptor;
    uintptr_t old_data = libc_roots_remove(&epoll_data, key);
    set_epoll_data(key, data);
    int result = original(epoll, operation, descriptor, event);
    if (result != 0) {
        libc_roots_remove(&epoll_data, key);
        set_epoll_data(key, errno == ENOENT ? 0 : old_data);
    }
    dusk_keep_alive((const void *)old_data);
    return result;
}

WRAPPER(int, epoll_ctl, int epoll, int operation, int descriptor, struct epoll_event *event) {
    void *data = event && operation != EPOLL_CTL_DEL ? event->data.ptr : nullptr;
    sanitizer_mark_defined((uintptr_t)&data, sizeof data);
    bool is_collected = libc_roots_is_collected(data);
    if (!is_collected && !libc_roots_has_entries(&epoll_data))
        return ORIGINAL(epoll_ctl)(epoll, operation, descriptor, event);
    return update_registration(ORIGINAL(epoll_ctl), epoll, operation, descriptor, event,
                               is_collected ? (uintptr_t)data : 0);
}

/* A root like any other thread-local, until the thread ends. */
static THREAD_LOCAL void *volatile signal_stack;

WRAPPER(int, sigaltstack, const stack_t *restrict stack, stack_t *restrict old_stack) {
    void *start = stack && !(stack->ss_flags & SS_DISABLE) ? stack->ss_sp : nullptr;
    int result = ORIGINAL(sigaltstack)(stack, old_stack);
    if (result == 0 && stack)
        signal_stack = libc_roots_is_collected(start) ? start : nullptr;
    return result;
}
