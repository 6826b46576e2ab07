/* The checks of pointer arithmetic and of stores, for GC_DEBUG. */
#include "compat/libgc/allocate.h"
#include "compat/libgc/debug/diagnostics.h"
#include "gc/client/heap.h"

static constexpr size_t MAX_DISPLACEMENT = 4096;

typedef void pointer_handler(void *pointer);
typedef void pair_handler(void *pointer, void *other);

static void abort_on_different_objects(void *pointer, void *other) {
    libgc_abort("GC_same_obj: p (%p) and q (%p) are not in the same object", pointer, other);
}

static void abort_on_displacement(void *pointer) {
    libgc_abort("GC_is_valid_displacement: p (%p) is at an offset that is not registered", pointer);
}

static void abort_on_invisible(void *pointer) {
    libgc_abort("GC_is_visible: p (%p) is not the address of an aligned word", pointer);
}

GC_VARIABLE(pair_handler *, GC_same_obj_print_proc) = abort_on_different_objects;
GC_VARIABLE(pointer_handler *, GC_is_valid_displacement_print_proc) = abort_on_displacement;
GC_VARIABLE(pointer_handler *, GC_is_visible_print_proc) = abort_on_invisible;

/* Atomic. */
static volatile unsigned char is_registered[MAX_DISPLACEMENT] = {
    [0] = true, [sizeof(struct debug_header)] = true};

GC_CALL(void, GC_register_displacement, size_t offset) {
    if (offset < MAX_DISPLACEMENT)
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): offset is checked above */
        AO_char_store(&is_registered[offset], true);
}

GC_CALL(void, GC_debug_register_displacement, size_t offset) {
    GC_register_displacement(offset);
    GC_register_displacement(offset + sizeof(struct debug_header));
}

GC_CALL(void *, GC_is_valid_displacement, void *pointer) {
    const char *base = client_find_base(pointer);
    size_t offset = (uintptr_t)pointer - (uintptr_t)base;
    if (base && !GC_all_interior_pointers &&
        (offset >= MAX_DISPLACEMENT || !AO_char_load(&is_registered[offset])))
        GC_is_valid_displacement_print_proc(pointer);
    return pointer;
}

/* As in a libgc with threads, any aligned address may be on some thread's stack. */
GC_CALL(void *, GC_is_visible, void *pointer) {
    if ((uintptr_t)pointer % WORD_SIZE)
        GC_is_visible_print_proc(pointer);
    return pointer;
}

GC_CALL(void *, GC_same_obj, void *pointer, void *other) {
    if (client_find_base(pointer) != client_find_base(other))
        GC_same_obj_print_proc(pointer, other);
    return pointer;
}

GC_CALL(void *, GC_pre_incr, char **variable, ptrdiff_t increment) {
    return *variable = GC_is_valid_displacement(GC_same_obj(*variable + increment, *variable));
}

GC_CALL(void *, GC_post_incr, char **variable, ptrdiff_t increment) {
    char *old_value = *variable;
    GC_pre_incr(variable, increment);
    return old_value;
}

GC_CALL(void, GC_ptr_store_and_dirty, void **slot, void *pointer) {
    *slot = pointer;
}

GC_CALL(void, GC_debug_ptr_store_and_dirty, void *slot, void *pointer) {
    *(void **)GC_is_visible(slot) = GC_is_valid_displacement(pointer);
}
