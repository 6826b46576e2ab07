/* libdusk-malloc: the 20 forms of C++'s new and delete, written in C under their mangled names so
 * that a C program needs no C++ runtime.
 *
 * A program may replace some of them, so they are weak, and each form that the standard defines in
 * terms of another goes through that other's public name. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

#include "alloc/malloc/fast_path.h"

#define OPERATOR(mangled) __asm__(mangled) __attribute__((weak, visibility("default")))
#define COLD __attribute__((noinline, cold))

void *new_object(size_t size) OPERATOR("_Znwm");
void *new_array(size_t size) OPERATOR("_Znam");
void *new_object_aligned(size_t size, size_t alignment) OPERATOR("_ZnwmSt11align_val_t");
void *new_array_aligned(size_t size, size_t alignment) OPERATOR("_ZnamSt11align_val_t");
void *try_object(size_t size) OPERATOR("_ZnwmRKSt9nothrow_t");
void *try_array(size_t size) OPERATOR("_ZnamRKSt9nothrow_t");
void *try_object_aligned(size_t size, size_t alignment)
    OPERATOR("_ZnwmSt11align_val_tRKSt9nothrow_t");
void *try_array_aligned(size_t size, size_t alignment)
    OPERATOR("_ZnamSt11align_val_tRKSt9nothrow_t");
void delete_object(void *block) OPERATOR("_ZdlPv");
void delete_array(void *block) OPERATOR("_ZdaPv");
void delete_object_aligned(void *block, size_t alignment) OPERATOR("_ZdlPvSt11align_val_t");
void delete_array_aligned(void *block, size_t alignment) OPERATOR("_ZdaPvSt11align_val_t");

typedef void (*new_handler)(void);

#define GET_HANDLER "_ZSt15get_new_handlerv"
#define THROW_BAD_ALLOC "_ZSt17__throw_bad_allocv"

/* In a static link only C++ code references this object, and it must reference the runtime
 * strongly. */
#ifdef LINKED_STATICALLY
#define FROM_RUNTIME(name) __asm__(name)
#else
#define FROM_RUNTIME(name) __asm__(name) __attribute__((weak))
#endif

new_handler get_handler(void) FROM_RUNTIME(GET_HANDLER);
void throw_bad_alloc(void) FROM_RUNTIME(THROW_BAD_ALLOC);
void *begin_catch(void *exception) FROM_RUNTIME("__cxa_begin_catch");
void end_catch(void) FROM_RUNTIME("__cxa_end_catch");

#ifdef LINKED_STATICALLY
#define RUNTIME(function, name) (&function)
#else
#define RUNTIME(function, name) \
    ((typeof(&function))(function ? (void *)function : find_in_plugins(name)))

struct module_search {
    size_t skip_count;
    char path[PATH_MAX];
};

static int copy_module_path(struct dl_phdr_info *module, size_t, void *argument) {
    struct module_search *search = argument;
    if (search->skip_count--)
        return 0;
    snprintf(search->path, sizeof search->path, "%s", module->dlpi_name);
    return 1;
}

/* Under a C host the runtime is loaded with a plugin, and is visible only through that plugin's
 * handle. dlopen must not be called from inside dl_iterate_phdr, so each module needs a separate
 * iteration. */
static void *find_in_plugins(const char *name) {
    for (size_t index = 0;; index++) {
        struct module_search search = {.skip_count = index};
        if (!dl_iterate_phdr(copy_module_path, &search))
            break;
        void *module = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        void *function = module ? dlsym(module, name) : nullptr;
        if (module)
            dlclose(module);
        if (function)
            return function;
    }
    fputs("dusk: fatal: operator new is out of memory, with no C++ runtime to throw bad_alloc\n",
          stderr);
    abort();
}
#endif

static COLD void *new_after_failure(size_t size, size_t alignment) {
    for (;;) {
        new_handler handler = RUNTIME(get_handler, GET_HANDLER)();
        if (!handler)
            RUNTIME(throw_bad_alloc, THROW_BAD_ALLOC)();
        else
            handler();
        void *block = aligned_alloc_slow(alignment, size);
        if (block)
            return block;
    }
}

static NOINLINE void *new_slow(size_t size) {
    void *block = malloc_slow(size);
    return block ? block : new_after_failure(size, 1);
}

void *new_object(size_t size) {
    void *block = malloc_cached(size);
    return LIKELY(block) ? block : new_slow(size);
}

void *new_object_aligned(size_t size, size_t alignment) {
    void *block = aligned_alloc_fast(alignment, size);
    return LIKELY(block) ? block : new_after_failure(size, alignment);
}

void *new_array(size_t size) {
    return new_object(size);
}

void *new_array_aligned(size_t size, size_t alignment) {
    return new_object_aligned(size, alignment);
}

/* The builtins save fewer registers, but Clang lacks them for aarch64. */
#if defined __clang__ && defined __aarch64__
typedef jmp_buf jump_buffer;
#define SET_JUMP _setjmp
#define LONG_JUMP _longjmp
#else
typedef void *jump_buffer[5];
#define SET_JUMP __builtin_setjmp
#define LONG_JUMP __builtin_longjmp
#endif

/* The nothrow forms are `try { return new(...); } catch (...) { return nullptr; }`. C has no catch,
 * so the frame has a personality routine that handles every exception and jumps back into it. */
struct catch_frame {
    jump_buffer jump;
    void *volatile exception;
    struct catch_frame *outer;
};

static THREAD_LOCAL struct catch_frame *current_frame;

__attribute__((used)) static _Unwind_Reason_Code
catch_everything(int, _Unwind_Action actions, _Unwind_Exception_Class,
                 struct _Unwind_Exception *exception, struct _Unwind_Context *) {
    if (actions & _UA_SEARCH_PHASE)
        return _URC_HANDLER_FOUND;
    struct catch_frame *innermost = current_frame;
    current_frame = innermost->outer;
    /* Forced unwinding, as by thread cancellation, continues. */
    if (!(actions & _UA_HANDLER_FRAME))
        return _URC_CONTINUE_UNWIND;
    innermost->exception = exception;
    LONG_JUMP(innermost->jump, 1);
}

static NOINLINE void *call_in_catching_frame(void *(*new_operator)(size_t, size_t), size_t size,
                                             size_t alignment) {
    /* 0x1b: the address is 4 bytes, relative to where it is stored. */
    __asm__(".cfi_personality 0x1b, catch_everything");
    void *block = new_operator(size, alignment);
    current_frame = current_frame->outer;
    return block;
}

static void *call_nothrow(void *new_operator, size_t size, size_t alignment) {
    struct catch_frame frame;
    frame.outer = current_frame;
    current_frame = &frame;
    if (!SET_JUMP(frame.jump))
        return call_in_catching_frame(new_operator, size, alignment);
    RUNTIME(begin_catch, "__cxa_begin_catch")(frame.exception);
    RUNTIME(end_catch, "__cxa_end_catch")();
    return nullptr;
}

void *try_object(size_t size) {
    return call_nothrow(new_object, size, 0);
}

void *try_array(size_t size) {
    return call_nothrow(new_array, size, 0);
}

void *try_object_aligned(size_t size, size_t alignment) {
    return call_nothrow(new_object_aligned, size, alignment);
}

void *try_array_aligned(size_t size, size_t alignment) {
    return call_nothrow(new_array_aligned, size, alignment);
}

void delete_object(void *block) {
    free_fast(block);
}

void delete_object_aligned(void *block, size_t) {
    free_fast(block);
}

void delete_array(void *block) {
    delete_object(block);
}

void delete_array_aligned(void *block, size_t alignment) {
    delete_object_aligned(block, alignment);
}

/* The forms that only add an argument: a size before the alignment, or a tag after it. */
#define FORWARD(name, mangled, parameters, call) \
    void name parameters OPERATOR(mangled);      \
    void name parameters {                       \
        call;                                    \
    }
#define SIZE size_t size __attribute__((unused))

FORWARD(delete_sized, "_ZdlPvm", (void *block, SIZE), delete_object(block))
FORWARD(delete_array_sized, "_ZdaPvm", (void *block, SIZE), delete_array(block))
FORWARD(delete_nothrow, "_ZdlPvRKSt9nothrow_t", (void *block), delete_object(block))
FORWARD(delete_array_nothrow, "_ZdaPvRKSt9nothrow_t", (void *block), delete_array(block))
FORWARD(delete_sized_aligned, "_ZdlPvmSt11align_val_t", (void *block, SIZE, size_t alignment),
        delete_object_aligned(block, alignment))
FORWARD(delete_array_sized_aligned, "_ZdaPvmSt11align_val_t", (void *block, SIZE, size_t alignment),
        delete_array_aligned(block, alignment))
FORWARD(delete_aligned_nothrow, "_ZdlPvSt11align_val_tRKSt9nothrow_t",
        (void *block, size_t alignment), delete_object_aligned(block, alignment))
FORWARD(delete_array_aligned_nothrow, "_ZdaPvSt11align_val_tRKSt9nothrow_t",
        (void *block, size_t alignment), delete_array_aligned(block, alignment))
