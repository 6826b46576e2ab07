#include "gc/threads/memory_copy.h"

#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/os.h"
#include "base/readable_memory.h"
#include "base/sanitizers.h"

typedef uint32_t copy_unit __attribute__((may_alias));

/* Volatile loads, since a call of memcpy would reach a sanitizer's interceptor. */
static size_t probe_and_copy(copy_unit *destination, uintptr_t source, size_t size) {
    size_t offset = 0;
    for (; offset < size; offset += sizeof *destination) {
        uintptr_t address = source + offset;
        if ((!offset || address % OS_PAGE_SIZE == 0) && !memory_is_readable(address))
            break;
        *destination++ = *(const volatile copy_unit *)address;
    }
    return offset;
}

/* By the thread's id: the process's id names the main thread, which may have exited. */
size_t memory_copy_readable(void *destination, uintptr_t source, size_t size) {
    struct iovec local = {destination, size};
    struct iovec remote = {(void *)source, size};
    sanitizer_ignore_begin();
    long result = OS_SYSCALL(SYS_process_vm_readv, os_get_thread_id(), &local, 1L, &remote, 1L, 0L);
    if (result < 0)
        result = result == -EFAULT ? 0 : (long)probe_and_copy(destination, source, size);
    sanitizer_ignore_end();
    return (size_t)result;
}
