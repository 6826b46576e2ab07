#include "gc/threads/signals/syscall_restart.h"

#ifdef __x86_64__

#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>

#include "base/arch/assembly.h"
#include "base/readable_memory.h"
#include "base/sanitizers.h"
#include "gc/threads/signals/signal_numbers.h"

enum restart_method {
    RESTART_NEVER,          /* it has a relative timeout, of which an unknown part has passed */
    RESTART_REPEAT,         /* it has no timeout, an absolute one, or one that the kernel updates */
    RESTART_KERNEL,         /* restart_syscall(2) continues it, until the handler returns */
    RESTART_SOCKET_RECEIVE, /* repeat it until SO_RCVTIMEO has passed since the first signal */
    RESTART_SOCKET_SEND,    /* the same with SO_SNDTIMEO */
};

struct interrupted_call {
    long number; /* unmask_and_call reads the first three members */
    long arguments[6];
    uint64_t mask;
    enum restart_method method;
    uint64_t deadline_ns;
    void *jump_buffer[5];
};

static constexpr size_t MAX_DECODED_BYTES = 32;
static constexpr long UNKNOWN_NUMBER = -1;

/* Sets the signal mask and makes the call. From is_unmasked to has_returned, rbx holds `call`. */
long unmask_and_call(const struct interrupted_call *call);
extern const char is_unmasked[] HIDDEN_SYMBOL, has_returned[] HIDDEN_SYMBOL;

/* clang-format off */
__asm__(ASM_BEGIN(unmask_and_call)
        ASM_PUSH(rbx)
        "mov %rdi, %rbx\n"
        "mov $14, %eax\n" /* rt_sigprocmask */
        "mov $2, %edi\n"  /* SIG_SETMASK */
        "lea 56(%rbx), %rsi\n"
        "xor %edx, %edx\n"
        "mov $8, %r10d\n"
        "syscall\n"
        ".hidden is_unmasked\nis_unmasked:\n"
        "mov (%rbx), %rax\n"
        "mov 8(%rbx), %rdi\n"
        "mov 16(%rbx), %rsi\n"
        "mov 24(%rbx), %rdx\n"
        "mov 32(%rbx), %r10\n"
        "mov 40(%rbx), %r8\n"
        "mov 48(%rbx), %r9\n"
        "syscall\n"
        ".hidden has_returned\nhas_returned:\n"
        ASM_POP(rbx)
        "ret\n"
        ASM_END(unmask_and_call));
/* clang-format on */

static greg_t *get_registers(void *signal_context) {
    return ((ucontext_t *)signal_context)->uc_mcontext.gregs;
}

/* The syscall instruction leaves its own end in rcx, which is dead afterwards. */
static bool is_at_interrupted_call(const greg_t *registers) {
    return registers[REG_RAX] == -EINTR && registers[REG_RCX] == registers[REG_RIP];
}

static bool is_rex_prefix(uint8_t byte) {
    return (byte & 0xf0) == 0x40;
}

/* Accepts `mov $number, %eax` or `xor %eax, %eax`, followed by any loads of the form
 * `mov offset(%rsp), %register` into other registers, and then by `syscall`, which ends at `end`.
 */
static long decode_number(uintptr_t end) {
    if (!memory_is_readable(end - 1) || !memory_is_readable(end - MAX_DECODED_BYTES))
        return UNKNOWN_NUMBER;
    const uint8_t *next = (const uint8_t *)end - 2;
    if (next[0] != 0x0f || next[1] != 0x05)
        return UNKNOWN_NUMBER;
    while ((uintptr_t)next - 6 >= end - MAX_DECODED_BYTES) {
        if (next[-5] == 0xb8 && !next[-2] && !next[-1] && !is_rex_prefix(next[-6]))
            return next[-4] | next[-3] << 8;
        if (next[-2] == 0x31 && next[-1] == 0xc0 && !is_rex_prefix(next[-3]))
            return SYS_read;
        bool is_stack_load = next[-4] == 0x8b && (next[-3] & 0xc7) == 0x44 && next[-2] == 0x24;
        if (!is_stack_load || next[-3] == 0x44)
            break;
        next -= 4 + is_rex_prefix(next[-5]);
    }
    return UNKNOWN_NUMBER;
}

static enum restart_method choose_method(long number, const long *arguments) {
    switch (number) {
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_select:
    case SYS_pselect6:
    case SYS_ppoll:
    case SYS_msgrcv:
    case SYS_msgsnd:
    case SYS_semop:
        return RESTART_REPEAT;
    case SYS_nanosleep:
    case SYS_poll:
        return RESTART_KERNEL;
    case SYS_clock_nanosleep:
        return arguments[1] & TIMER_ABSTIME ? RESTART_REPEAT : RESTART_KERNEL;
    case SYS_futex:
        return (arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ? RESTART_REPEAT
                                                                    : RESTART_NEVER;
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (int)arguments[3] < 0 ? RESTART_REPEAT : RESTART_NEVER;
    case SYS_rt_sigtimedwait:
        return arguments[2] ? RESTART_NEVER : RESTART_REPEAT;
    case SYS_semtimedop:
        return arguments[3] ? RESTART_NEVER : RESTART_REPEAT;
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_accept:
    case SYS_accept4:
        return RESTART_SOCKET_RECEIVE;
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
        return RESTART_SOCKET_SEND;
    default:
        return RESTART_NEVER;
    }
}

/* Returns false if the descriptor is no socket with a timeout, and so failed for another reason. */
static bool set_socket_deadline(struct interrupted_call *call) {
    struct timeval timeout = {};
    socklen_t size = sizeof timeout;
    OS_SYSCALL(SYS_getsockopt, call->arguments[0], SOL_SOCKET,
               call->method == RESTART_SOCKET_SEND ? SO_SNDTIMEO : SO_RCVTIMEO, &timeout, &size);
    uint64_t timeout_ns = min_size((uint64_t)timeout.tv_sec, UINT32_MAX) * SECOND +
                          (uint64_t)timeout.tv_usec * MICROSECOND;
    call->deadline_ns = os_now_ns() + timeout_ns;
    return timeout_ns;
}

/* The handler masks every signal, so one of the program's may be pending, and have been the cause
 * of the interruption or become one. Another stop signal is neither. */
static bool is_program_signal_pending(uint64_t mask) {
    uint64_t pending = 0;
    OS_SYSCALL(SYS_rt_sigpending, &pending, sizeof pending);
    return pending & ~mask & PROGRAM_SIGNALS;
}

/* A stop signal that interrupts the call jumps back here. Returning from its handler would make the
 * kernel forget the state that restart_syscall needs. */
static NOINLINE long continue_call(struct interrupted_call *call) {
    __builtin_setjmp(call->jump_buffer);
    if (os_now_ns() >= call->deadline_ns)
        return -EAGAIN;
    return is_program_signal_pending(call->mask) ? -EINTR : unmask_and_call(call);
}

static bool is_continuing_call(const greg_t *registers) {
    uintptr_t address = (uintptr_t)registers[REG_RIP];
    return address == (uintptr_t)has_returned
               ? is_at_interrupted_call(registers)
               : range_contains((struct range){(uintptr_t)is_unmasked, (uintptr_t)has_returned},
                                address);
}

void syscall_restart_forbid(void *signal_context) {
    greg_t *registers = get_registers(signal_context);
    if (is_continuing_call(registers)) {
        registers[REG_RIP] = (greg_t)has_returned;
        registers[REG_RAX] = -EINTR;
    } else if (!is_at_interrupted_call(registers)) {
        return;
    }
    registers[REG_RCX] = 0;
}

void syscall_restart(void *signal_context) {
    greg_t *registers = get_registers(signal_context);
    if (is_continuing_call(registers))
        __builtin_longjmp(((struct interrupted_call *)registers[REG_RBX])->jump_buffer, 1);
    if (!is_at_interrupted_call(registers) || sanitizer_is_active)
        return;
    struct interrupted_call call = {
        .number = decode_number((uintptr_t)registers[REG_RIP]),
        .arguments = {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                      registers[REG_R10], registers[REG_R8], registers[REG_R9]},
        .mask = *(const uint64_t *)&((ucontext_t *)signal_context)->uc_sigmask,
        .deadline_ns = OS_NO_TIMEOUT,
    };
    call.method = choose_method(call.number, call.arguments);
    if (call.method == RESTART_NEVER ||
        (call.method >= RESTART_SOCKET_RECEIVE && !set_socket_deadline(&call)))
        return;
    if (call.method == RESTART_KERNEL)
        call.number = SYS_restart_syscall;
    registers[REG_RAX] = continue_call(&call);
    registers[REG_RCX] = 0;
}

#else

void syscall_restart(void *) {
}

void syscall_restart_forbid(void *) {
}

#endif
