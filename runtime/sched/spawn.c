#include "runtime/sched/spawn.h"

#include <dusk/new.h>
#include <dusk/panic.h>
#include <string.h>

#include "runtime/sched/scheduler.h"
#include "runtime/sched/stack/scan.h"
#include "runtime/sched/stack/switch.h"
#include "runtime/sched/startup.h"

struct request {
    const char *origin;
    void (*function)(void *);
    void *argument;
    enum argument_kind kind;
    size_t size; /* of an inline copy */
    unsigned stack_order;
    bool is_private;
};

DUSK_INLINE void spawn_goroutine(struct machine *machine, struct request request) {
    struct processor *processor = machine_get_processor(machine);
    struct goroutine *goroutine =
        goroutine_alloc(processor ? &processor->goroutines : nullptr, request.is_private);
    goroutine->pinned_to = nullptr;
    goroutine->reason = WAIT_NONE;
    goroutine->stack_order = (uint8_t)request.stack_order;
    goroutine->argument_kind = request.kind;
    goroutine->function = request.function;
    goroutine->argument = request.argument;
    goroutine->origin = request.origin;
    goroutine->float_modes = float_modes_get();
    if (request.kind == ARGUMENT_INLINE) {
        goroutine->copy = (struct argument_copy){};
        memcpy(&goroutine->copy, request.argument, request.size);
    }
    if (request.is_private)
        scan_record_running(goroutine);
    goroutine->status = GOROUTINE_NEW;
    wakeup_enqueue(processor, goroutine);
}

void spawn_from_runtime(struct machine *machine, const char *origin, void (*function)(void *),
                        void *argument) {
    spawn_goroutine(
        machine, (struct request){origin, function, argument, .stack_order = stack_default_order});
}

DUSK_INLINE void spawn_from_program(struct request request) {
    if (UNLIKELY(!request.function))
        dusk_panic("dusk_go: the function is NULL");
    startup_ensure();
    request.stack_order = request.stack_order ? request.stack_order : stack_default_order;
    struct machine *machine = runtime_enter();
    spawn_goroutine(machine, request);
    machine_leave(machine);
}

static NOINLINE void *copy_to_block(const void *value, size_t size) {
    void *block = dusk_root_malloc(size);
    if (!block)
        fatal("out of memory for a copy of the %zu bytes of a goroutine's argument", size);
    return memcpy(block, value, size);
}

DUSK_INLINE struct request add_argument_copy(struct request request, size_t size) {
    if (UNLIKELY(!request.argument))
        dusk_panic("dusk_go_copy: the value to copy is NULL");
    request.size = size;
    request.kind = size <= INLINE_COPY_BYTES ? ARGUMENT_INLINE : ARGUMENT_BLOCK;
    if (request.kind == ARGUMENT_BLOCK && request.function)
        request.argument = copy_to_block(request.argument, size);
    return request;
}

void dusk_go_from(const char *origin, void (*function)(void *), void *argument) {
    spawn_from_program((struct request){origin, function, .argument = argument});
}

void(dusk_go)(void (*function)(void *), void *argument) {
    dusk_go_from("a call of dusk_go by its address", function, argument);
}

void dusk_go_copy_from(const char *origin, void (*function)(void *), const void *value,
                       size_t size) {
    spawn_from_program(
        add_argument_copy((struct request){origin, function, .argument = (void *)value}, size));
}

void dusk_go_with_from(const char *origin, void (*function)(void *), void *argument,
                       const struct dusk_go_options *options) {
    struct dusk_go_options effective = options ? *options : (struct dusk_go_options){};
    if (effective.stack_size > (size_t)1 << STACK_MAX_ORDER)
        dusk_panic("dusk_go_with: a stack_size of %zu is above the limit of 1 GiB",
                   effective.stack_size);
    struct request request = {origin, function, argument,
                              .stack_order =
                                  effective.stack_size ? stack_get_order(effective.stack_size) : 0,
                              .is_private = effective.private_stack};
    spawn_from_program(effective.copy_size ? add_argument_copy(request, effective.copy_size)
                                           : request);
}
