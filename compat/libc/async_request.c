#include "compat/libc/async_request.h"

#include <limits.h>

#include "alloc/malloc/internal_heap.h"

/* Of one request. A control block is aligned to this, so the keys of two requests never collide.
 */
static constexpr size_t MAX_ENTRIES = 8;

struct held_pointer {
    const void *pointer;
    int signal;
};

/* After `pointers` come two for each event. A callback's value is pinned separately. */
static struct held_pointer get_held_pointer(const struct async_request *request, size_t index) {
    if (index < ASYNC_REQUEST_MAX_POINTERS)
        return (struct held_pointer){request->pointers[index], 0};
    const struct sigevent *event = &request->events[(index - ASYNC_REQUEST_MAX_POINTERS) / 2];
    if (index % 2 == 0 && event->sigev_notify == SIGEV_SIGNAL)
        return (struct held_pointer){event->sigev_value.sival_ptr, event->sigev_signo};
    if (index % 2 == 1 && event->sigev_notify == SIGEV_THREAD)
        return (struct held_pointer){event->sigev_notify_attributes, 0};
    return (struct held_pointer){};
}

static void append_key(struct async_request_list *list, uintptr_t key) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + MAX_ENTRIES;
        uintptr_t *keys = internal_alloc(list->capacity * sizeof *keys);
        if (!keys)
            fatal("out of memory for the roots of %zu asynchronous requests", list->count + 1);
        if (list->keys)
            memcpy(keys, list->keys, list->count * sizeof *keys);
        internal_free(list->keys);
        list->keys = keys;
    }
    list->keys[list->count++] = key;
}

void async_request_pin(const struct async_request *request, struct async_request_list *pinned) {
    pinned->class = request->class;
    for (size_t i = 0; i < MAX_ENTRIES; i++) {
        struct held_pointer held = get_held_pointer(request, i);
        if (!libc_roots_is_collected(held.pointer))
            continue;
        uintptr_t key = (uintptr_t)request->pointers[0] + i;
        libc_roots_pin_for_signal(request->class, key, (uintptr_t)held.pointer, held.signal);
        append_key(pinned, key);
    }
}

void async_request_unpin(struct async_request_list *pinned) {
    for (size_t i = 0; i < pinned->count; i++)
        libc_roots_unpin(pinned->class, pinned->keys[i]);
    internal_free(pinned->keys);
}

void async_request_remove(struct libc_root_class *class, const void *control_block) {
    for (size_t i = 0; i < MAX_ENTRIES; i++)
        libc_roots_remove(class, (uintptr_t)control_block + i);
}

bool async_request_has_status(uintptr_t key, size_t offset, int status) {
    uintptr_t field = align_down(key, MAX_ENTRIES) + offset;
    return memory_is_readable(field) && ((*(const volatile int *)field ^ status) & INT_MAX) == 0;
}

typedef void callback_function(union sigval value);

/* The key is the value. */
static struct libc_root_class callback_values = {.is_cleared_by_fork = true};

/* libc passes a callback only its value, and reads both from the program's own control block. So
 * each of the program's functions gets a trampoline, which is bound to it by compare-and-swap. */
#define FOR_EACH_OF_EIGHT(step, row)                                                           \
    step(row, 0) step(row, 1) step(row, 2) step(row, 3) step(row, 4) step(row, 5) step(row, 6) \
        step(row, 7)
#define FOR_EACH_TRAMPOLINE(step) \
    FOR_EACH_OF_EIGHT(step, 0)    \
    FOR_EACH_OF_EIGHT(step, 1) FOR_EACH_OF_EIGHT(step, 2) FOR_EACH_OF_EIGHT(step, 3)

static constexpr size_t TRAMPOLINE_COUNT = 32;
static AO_t bound_functions[TRAMPOLINE_COUNT];

static NOINLINE void run_callback(union sigval value, size_t index) {
    libc_roots_unpin(&callback_values, (uintptr_t)value.sival_ptr);
    ((callback_function *)AO_load_acquire(&bound_functions[index]))(value);
}

#define DEFINE_TRAMPOLINE(row, column)                           \
    static void run_callback_##row##column(union sigval value) { \
        run_callback(value, 8 * (row) + (column));               \
    }
#define NAME_TRAMPOLINE(row, column) run_callback_##row##column,

FOR_EACH_TRAMPOLINE(DEFINE_TRAMPOLINE)
static callback_function *const trampolines[TRAMPOLINE_COUNT] = {
    FOR_EACH_TRAMPOLINE(NAME_TRAMPOLINE)};

/* If all are bound it returns `function`, whose values are then never unpinned. */
static callback_function *bind_trampoline(callback_function *function) {
    for (size_t i = 0; i < TRAMPOLINE_COUNT; i++) {
        if (function == trampolines[i])
            return function;
        AO_t bound = AO_fetch_compare_and_swap_full(&bound_functions[i], 0, (AO_t)function);
        if (!bound || bound == (AO_t)function)
            return trampolines[i];
    }
    return function;
}

uintptr_t async_request_pin_callback(struct sigevent *event) {
    if (event->sigev_notify != SIGEV_THREAD ||
        !libc_roots_is_collected(event->sigev_value.sival_ptr))
        return 0;
    uintptr_t value = (uintptr_t)event->sigev_value.sival_ptr;
    libc_roots_pin(&callback_values, value, value);
    event->sigev_notify_function = bind_trampoline(event->sigev_notify_function);
    return value;
}

void async_request_cancel_callback(uintptr_t value) {
    if (value)
        libc_roots_unpin(&callback_values, value);
}
