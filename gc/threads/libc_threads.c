#include "gc/threads/libc_threads.h"

#include <pthread.h>

#include "base/fatal.h"
#include "base/interpose.h"

struct libc_thread_list libc_thread_list;

#ifdef __GLIBC__

/* How glibc describes a member to debuggers. */
struct member_description {
    uint32_t bit_count, element_count, offset;
};

/* Only a static program has these. Otherwise they are members of _rtld_global. */
extern char static_used_list[] __asm__("_dl_stack_used") __attribute__((weak));
extern char static_user_list[] __asm__("_dl_stack_user") __attribute__((weak));

static size_t get_offset(const struct member_description *member) {
    if (!member)
        fatal("the collector cannot find this libc's threads; it needs glibc 2.35 or later");
    return member->offset;
}

/* One list has the threads whose stacks glibc mapped, and the other has the rest. */
void libc_threads_init(void) {
    struct libc_thread_list list = {
        .node_offset = get_offset(LIBC_PRIVATE(_thread_db_pthread_list)),
        .next_offset = get_offset(LIBC_PRIVATE(_thread_db_list_t_next)),
        .id_offset = get_offset(LIBC_PRIVATE(_thread_db_pthread_tid)),
        .start_routine_offset = get_offset(LIBC_PRIVATE(_thread_db_pthread_start_routine)),
        /* The result is the member before the scheduling parameters. */
        .result_offset =
            get_offset(LIBC_PRIVATE(_thread_db_pthread_schedparam_sched_priority)) - WORD_SIZE,
        .sentinels = {(uintptr_t)static_used_list, (uintptr_t)static_user_list},
    };
    if (!list.sentinels[0]) {
        uintptr_t loader = (uintptr_t)LIBC_PRIVATE(_rtld_global);
        list.sentinels[0] =
            loader + get_offset(LIBC_PRIVATE(_thread_db_rtld_global__dl_stack_used));
        list.sentinels[1] =
            loader + get_offset(LIBC_PRIVATE(_thread_db_rtld_global__dl_stack_user));
    }
    libc_thread_list = list;
}

#else

#include "base/libc.h"

/* The id follows the links, the vDSO's entry point and the stack protector's canary. */
void libc_threads_init(void) {
    size_t id_offset = offsetof(struct musl_thread, others) + 2 * WORD_SIZE;
    if (*(const pid_t *)((uintptr_t)pthread_self() + id_offset) != os_get_thread_id())
        fatal("the collector cannot find this libc's threads; it needs musl 1.2");
    libc_thread_list = (struct libc_thread_list){.next_offset = offsetof(struct musl_thread, next),
                                                 .id_offset = id_offset};
}

#endif
