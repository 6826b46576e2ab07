#include "runtime/sched/unwind/unwinder.h"

#include <dlfcn.h>

#include "base/atomic.h"
#include "runtime/sched/unwind/late_symbol.h"

#pragma weak _Unwind_ForcedUnwind
#pragma weak _Unwind_GetCFA

/* The result is cached, since dlsym waits for any dlopen in progress. */
static struct unwinder find_late_unwinder(void) {
    static struct unwinder
        cached; /* published by force_unwind; racing writers store equal values */
    struct unwinder unwinder = {.force_unwind = AO_ptr_load_acquire(&cached.force_unwind)};
    if (unwinder.force_unwind) {
        unwinder.get_frame_address = AO_ptr_load(&cached.get_frame_address);
        return unwinder;
    }
    struct late_symbol symbol = {.name = "_Unwind_ForcedUnwind"};
    void *handle =
        late_symbol_find(&symbol, nullptr) ? late_symbol_retain_module(&symbol) : nullptr;
    unwinder.get_frame_address = handle ? dlsym(handle, "_Unwind_GetCFA") : nullptr;
    if (unwinder.get_frame_address) {
        unwinder.force_unwind = symbol.address;
        AO_ptr_store(&cached.get_frame_address, unwinder.get_frame_address);
        AO_ptr_store_release(&cached.force_unwind, unwinder.force_unwind);
    }
    return unwinder;
}

static _Unwind_Reason_Code stop_at_once(int, _Unwind_Action, _Unwind_Exception_Class,
                                        struct _Unwind_Exception *, struct _Unwind_Context *,
                                        void *) {
    return _URC_FATAL_PHASE2_ERROR;
}

/* Two copies of libgcc accept each other's contexts, but each aborts until it has begun an unwind
 * of its own, which fills its table of register sizes. */
static void initialize_unwinder(struct unwinder unwinder) {
    struct _Unwind_Exception exception = {};
    unwinder.force_unwind(&exception, stop_at_once, nullptr);
}

/* The personality routines must get the contexts of the unwinder that they are bound to, so this
 * follows the loader's order: the global scope, and then a plugin's. */
struct unwinder unwinder_find(struct unwinder fallback) {
    if (_Unwind_ForcedUnwind && _Unwind_GetCFA) {
        if (fallback.force_unwind && fallback.force_unwind != _Unwind_ForcedUnwind)
            initialize_unwinder(fallback);
        return (struct unwinder){_Unwind_ForcedUnwind, _Unwind_GetCFA};
    }
    return fallback.force_unwind ? fallback : find_late_unwinder();
}
