/* Each goroutine has a chain of records through its frames: deferred calls, and recoveries.
 *
 * A panic is a forced unwind to the nearest recovery, so it runs the landing pads of code that has
 * exception tables: C++ destructors, and cleanup attributes under -fexceptions. A deferred call in
 * such code runs from its landing pad. One in any other code runs from stop_unwinding, once the
 * unwinder has passed its frame and before a landing pad can overwrite that. The panic ends with a
 * longjmp, which is all that remains of it in a process or a frame without unwind information.
 *
 * At its start a panic moves the deferred calls above the recovery to `pending`. A landing pad
 * therefore takes the slow path of dusk_defer_end, and the fast path tests nothing more. */
#include "runtime/sched/unwind/panic.h"

#include <dusk/panic.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/arch/assembly.h"
#include "runtime/sched/machine.h"
#include "runtime/sched/unwind/unwinder.h"

/* "DUSKPANC": the vendor, and then the language. */
constexpr uint64_t PANIC_EXCEPTION_CLASS = 0x4455534b50414e43;

struct recovery {
    struct dusk_deferred record;
    bool is_unwinding;
    jmp_buf target;
    struct unwinder unwinder;
    struct exception_snapshot entry_exceptions; /* at the call of dusk_recover */
    bool has_hidden_exceptions;                 /* see prepare_exception_state */

    /* While is_unwinding. */
    struct dusk_deferred *pending;
    struct dusk_panic_info info;
    struct _Unwind_Exception exception;
    unsigned uncaught_counts[MAX_CXX_RUNTIME_COUNT]; /* as they were before the panic */
};

struct guard {
    struct dusk_deferred record;
    void (*cleanup)(void *);
    void *argument;
};

/* The `function` of a recovery's record. It is never called. */
static void mark_recovery(void *) {
    __builtin_trap();
}

static void run_guard(void *argument) {
    const struct guard *guard = argument;
    guard->cleanup(guard->argument);
}

/* Calls the function in a frame whose personality routine is panic_personality. */
void panic_call_in_frame(void (*function)(void *), void *argument);

/* clang-format off */
__asm__(ASM_BEGIN(panic_call_in_frame)
        ".cfi_personality 0x1b, panic_personality\n" /* a signed 4-byte offset from the pc */
#ifdef __x86_64__
        "push $0\n"
        ".cfi_adjust_cfa_offset 8\n"
        "mov %rdi, %rax\n"
        "mov %rsi, %rdi\n"
        "call *%rax\n"
        "pop %rax\n"
        ".cfi_adjust_cfa_offset -8\n"
#else
        "stp x29, x30, [sp, -16]!\n"
        ".cfi_adjust_cfa_offset 16\n.cfi_rel_offset x29, 0\n.cfi_rel_offset x30, 8\n"
        "mov x29, sp\n"
        "mov x2, x0\n"
        "mov x0, x1\n"
        "blr x2\n"
        "ldp x29, x30, [sp], 16\n"
        ".cfi_adjust_cfa_offset -16\n.cfi_restore x29\n.cfi_restore x30\n"
#endif
        "ret\n"
        ASM_END(panic_call_in_frame));
/* clang-format on */

static void push_record(struct dusk_deferred *record, void (*function)(void *), void *argument) {
    struct goroutine *self = machine_get_self()->current;
    *record = (struct dusk_deferred){self->deferred, function, argument};
    self->deferred = record;
}

static void pop_record(const struct dusk_deferred *record) {
    struct goroutine *self = machine_get_self()->current;
    if (UNLIKELY(self->deferred != record))
        fatal("goroutine %lu left the scope of a DUSK_DEFER or a dusk_recover by longjmp, or "
              "entered one by a jump",
              self->id);
    self->deferred = record->next;
}

static bool call_with_recovery(struct unwinder unwinder, void (*function)(void *), void *argument,
                               struct dusk_panic_info *panic);

/* A panic in the call replaces the one in progress. It must not leave a landing pad. */
static void run_first_pending(struct recovery *recovery) {
    const struct dusk_deferred *record = recovery->pending;
    recovery->pending = record->next;
    call_with_recovery(recovery->unwinder, record->function, record->argument, &recovery->info);
}

void dusk_defer_begin(struct dusk_deferred *record, void (*function)(void *), void *argument) {
    if (UNLIKELY(!function))
        dusk_panic("DUSK_DEFER: the function is NULL");
    push_record(record, function, argument);
}

/* A record that is not pending was never begun: dusk_defer_begin panicked. */
static NOINLINE void end_unchained_record(struct dusk_deferred *record, struct dusk_deferred *top) {
    struct recovery *recovery = top && top->function == mark_recovery ? top->argument : nullptr;
    if (!recovery || !recovery->is_unwinding)
        pop_record(record);
    else if (recovery->pending == record)
        run_first_pending(recovery);
}

void dusk_defer_end(struct dusk_deferred *record) {
    struct goroutine *self = machine_get_self()->current;
    if (UNLIKELY(self->deferred != record)) {
        end_unchained_record(record, self->deferred);
        return;
    }
    self->deferred = record->next;
    record->function(record->argument);
}

void panic_call_with_cleanup(void (*function)(void *), void *argument, void (*cleanup)(void *),
                             void *cleanup_argument) {
    struct guard guard = {.cleanup = cleanup, .argument = cleanup_argument};
    push_record(&guard.record, run_guard, &guard);
    panic_call_in_frame(function, argument);
    dusk_defer_end(&guard.record);
}

static struct thread_exceptions locate_exceptions(void) {
    struct thread_exceptions exceptions = {};
    thread_exceptions_locate(&exceptions);
    return exceptions;
}

static void save_exceptions(struct exception_snapshot *snapshot) {
    struct thread_exceptions exceptions = locate_exceptions();
    snapshot->runtime_count = exceptions.runtime_count;
    for (size_t i = 0; i < exceptions.runtime_count; i++)
        snapshot->states[i] = *exceptions.states[i];
}

static void save_uncaught_counts(struct recovery *recovery) {
    struct exception_snapshot snapshot = {};
    save_exceptions(&snapshot);
    for (size_t i = 0; i < MAX_CXX_RUNTIME_COUNT; i++)
        recovery->uncaught_counts[i] = snapshot.states[i].uncaught_count;
}

/* A C++ runtime lists a foreign exception by the address that its own header would have. */
static bool is_panic_caught(const struct recovery *recovery, const struct exception_state *state) {
    constexpr uintptr_t MAX_CXX_HEADER_BYTES = 256;
    return (uintptr_t)&recovery->exception - (uintptr_t)state->caught_exceptions <=
           MAX_CXX_HEADER_BYTES;
}

/* Runs before each frame is unwound. The panic counts as exactly one uncaught exception, so that a
 * scope guard rolls back; libstdc++ counts it again at each rethrow. A panic that is being unwound
 * is not caught, so leaving a handler of it must not call continue_after_catch. `catch (...)` of a
 * foreign exception calls std::terminate if another is caught, so those that the caller of
 * dusk_recover has caught are hidden until it returns. */
static void prepare_exception_state(struct recovery *recovery) {
    struct thread_exceptions exceptions = locate_exceptions();
    for (size_t i = 0; i < exceptions.runtime_count; i++) {
        struct exception_state *state = exceptions.states[i];
        state->uncaught_count = recovery->uncaught_counts[i] + 1;
        if (is_panic_caught(recovery, state) ||
            state->caught_exceptions == recovery->entry_exceptions.states[i].caught_exceptions)
            state->caught_exceptions = nullptr;
    }
    recovery->has_hidden_exceptions = true;
}

/* The runtime at `runtime_index` has `new_count` exceptions that were thrown during the panic. */
static void restore_uncaught_counts(const struct recovery *recovery, size_t runtime_index,
                                    unsigned new_count) {
    struct thread_exceptions exceptions = locate_exceptions();
    for (size_t i = 0; i < exceptions.runtime_count; i++)
        exceptions.states[i]->uncaught_count =
            recovery->uncaught_counts[i] + (i == runtime_index ? new_count : 0);
}

static void pop_recovery(const struct recovery *recovery) {
    pop_record(&recovery->record);
    if (LIKELY(!recovery->has_hidden_exceptions))
        return;
    struct thread_exceptions exceptions = locate_exceptions();
    for (size_t i = 0; i < recovery->entry_exceptions.runtime_count; i++)
        exceptions.states[i]->caught_exceptions =
            recovery->entry_exceptions.states[i].caught_exceptions;
}

static bool call_with_recovery(struct unwinder unwinder, void (*function)(void *), void *argument,
                               struct dusk_panic_info *panic) {
    /* Zeroed, since stale words in it would be roots. */
    struct recovery recovery = {.unwinder = unwinder};
    save_exceptions(&recovery.entry_exceptions);
    push_record(&recovery.record, mark_recovery, &recovery);
    if (setjmp(recovery.target)) {
        restore_uncaught_counts(&recovery, 0, 0);
        pop_recovery(&recovery);
        if (panic)
            *panic = recovery.info;
        return true;
    }
    panic_call_in_frame(function, argument);
    pop_recovery(&recovery);
    return false;
}

bool dusk_recover(void (*function)(void *argument), void *argument, struct dusk_panic_info *panic) {
    return call_with_recovery((struct unwinder){}, function, argument, panic);
}

bool dusk_recover_with_(void (*force_unwind)(void), void (*get_frame_address)(void),
                        void (*function)(void *), void *argument, struct dusk_panic_info *panic) {
    struct unwinder unwinder = {(typeof(unwinder.force_unwind))force_unwind,
                                (typeof(unwinder.get_frame_address))get_frame_address};
    return call_with_recovery(unwinder, function, argument, panic);
}

[[noreturn]] static void finish_panic(struct recovery *recovery) {
    while (recovery->pending)
        run_first_pending(recovery);
    longjmp(recovery->target, 1);
}

/* The unwinder calls it before it examines each frame. The frame address that it reports is that
 * frame's stack pointer, so every record at a lower address is in a frame that it has passed. */
static _Unwind_Reason_Code stop_unwinding(int, _Unwind_Action actions, _Unwind_Exception_Class,
                                          struct _Unwind_Exception *,
                                          struct _Unwind_Context *context, void *argument) {
    struct recovery *recovery = argument;
    prepare_exception_state(recovery);
    if (actions & _UA_END_OF_STACK)
        finish_panic(recovery);
    uintptr_t stack_pointer = recovery->unwinder.get_frame_address(context);
    if ((uintptr_t)recovery < stack_pointer)
        finish_panic(recovery);
    while (recovery->pending &&
           sanitizer_stack_get_frame_address(recovery->pending) < stack_pointer)
        run_first_pending(recovery);
    return _URC_NO_REASON;
}

[[noreturn]] static void continue_panic(struct recovery *recovery) {
    sanitizer_stack_begin_unwind();
    if (recovery->unwinder.force_unwind)
        recovery->unwinder.force_unwind(&recovery->exception, stop_unwinding, recovery);
    finish_panic(recovery);
}

/* Returns the pending calls to the goroutine's chain, whose first record is the recovery's. */
static void cancel_panic(struct recovery *recovery) {
    struct dusk_deferred **link = &recovery->pending;
    while (*link)
        link = &(*link)->next;
    *link = &recovery->record;
    machine_get_self()->current->deferred = recovery->pending;
    recovery->pending = nullptr;
    recovery->is_unwinding = false;
}

/* `catch (...)` has ended without a rethrow. If it threw a C++ exception, the caller is a landing
 * pad that no unwind may leave, and that exception replaces the panic. Otherwise the panic
 * continues. */
static void continue_after_catch(_Unwind_Reason_Code, struct _Unwind_Exception *exception) {
    struct recovery *recovery = CONTAINER_OF(exception, struct recovery, exception);
    struct thread_exceptions exceptions = locate_exceptions();
    for (size_t i = 0; i < exceptions.runtime_count; i++) {
        if (exceptions.states[i]->uncaught_count > recovery->uncaught_counts[i] + 1) {
            restore_uncaught_counts(recovery, i, 1);
            cancel_panic(recovery);
            return;
        }
    }
    continue_panic(recovery);
}

_Unwind_Reason_Code panic_personality(int, _Unwind_Action actions,
                                      _Unwind_Exception_Class exception_class,
                                      struct _Unwind_Exception *exception,
                                      struct _Unwind_Context *);

/* libc++abi rethrows a panic as an ordinary exception, whose search phase ends here. Any other
 * exception only pops the record that this frame's caller pushed. */
[[gnu::used]] _Unwind_Reason_Code panic_personality(int, _Unwind_Action actions,
                                                    _Unwind_Exception_Class exception_class,
                                                    struct _Unwind_Exception *exception,
                                                    struct _Unwind_Context *) {
    struct dusk_deferred *top = machine_get_self()->current->deferred;
    if (exception_class == PANIC_EXCEPTION_CLASS) {
        if (actions & _UA_SEARCH_PHASE)
            continue_panic(CONTAINER_OF(exception, struct recovery, exception));
    } else if (actions & _UA_CLEANUP_PHASE && top) {
        if (top->function == mark_recovery)
            pop_recovery(top->argument);
        else if (top->function == run_guard)
            dusk_defer_end(top);
    }
    return _URC_CONTINUE_UNWIND;
}

/* Like an uncaught C++ exception, it leaves the stack intact for the core dump. */
[[noreturn]] static void abort_on_panic(const struct goroutine *self, const char *message) {
    while (self->deferred)
        dusk_defer_end(self->deferred);
    if (self->status == GOROUTINE_THREAD)
        fatal("panic in thread %d: %s", os_get_thread_id(), message);
    fatal("panic in goroutine %lu (%s): %s", self->id, self->origin, message);
}

/* The recovery is unwinding already if a cleanup attribute or a catch block panics. */
[[noreturn]] static void start_panic(const struct dusk_panic_info *info) {
    struct goroutine *self = machine_get_self()->current;
    struct dusk_deferred **link = &self->deferred;
    while (*link && (*link)->function != mark_recovery)
        link = &(*link)->next;
    if (!*link)
        abort_on_panic(self, info->message);
    struct recovery *recovery = (*link)->argument;
    if (!recovery->is_unwinding) {
        cxx_runtimes_discover(true);
        save_uncaught_counts(recovery);
        recovery->unwinder = unwinder_find(recovery->unwinder);
        recovery->exception = (struct _Unwind_Exception){.exception_class = PANIC_EXCEPTION_CLASS,
                                                         .exception_cleanup = continue_after_catch};

        recovery->is_unwinding = true;
    }
    *link = recovery->pending;
    recovery->pending = self->deferred;
    self->deferred = &recovery->record;
    recovery->info = *info;
    continue_panic(recovery);
}

#define FORMAT_MESSAGE(info, format)                                        \
    do {                                                                    \
        va_list arguments;                                                  \
        va_start(arguments, format);                                        \
        vsnprintf((info).message, sizeof(info).message, format, arguments); \
        va_end(arguments);                                                  \
    } while (0)

void dusk_panic(const char *format, ...) {
    struct dusk_panic_info info = {};
    FORMAT_MESSAGE(info, format);
    start_panic(&info);
}

void dusk_panic_with(void *value, const char *format, ...) {
    struct dusk_panic_info info = {.value = value};
    FORMAT_MESSAGE(info, format);
    start_panic(&info);
}
