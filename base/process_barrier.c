#include "base/process_barrier.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>

#include "base/libc.h"
#include "base/os.h"

static bool call_membarrier(int command) {
    return OS_SYSCALL(SYS_membarrier, command, 0, 0) == 0;
}

bool process_barrier_register(void) {
    return call_membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

bool process_barrier(void) {
    return call_membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) ||
           (process_barrier_register() && call_membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED));
}

void process_barrier_init(void) {
    if (libc_is_single_threaded())
        process_barrier_register();
}
