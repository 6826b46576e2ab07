/* musl allocates a module's TLS block for every thread as it loads the module, and frees none. */
#include "base/fatal.h"
#include "base/libc.h"
#include "gc/threads/thread_locals.h"

static const struct musl_thread *get_musl_thread(uintptr_t control_block) {
    return (const struct musl_thread *)control_block;
}

/* If no key is free the layout is not checked, and thread_attach reports the error. */
void thread_locals_init(void) {
    const struct musl_thread *self = get_musl_thread((uintptr_t)pthread_self());
    pthread_key_t key = 0;
    if (pthread_key_create(&key, nullptr) != 0)
        return;
    pthread_setspecific(key, self);
    if (!os_is_mapped((uintptr_t)self->keys, PTHREAD_KEYS_MAX * WORD_SIZE) ||
        self->keys[key] != (uintptr_t)self)
        fatal("the collector cannot find this libc's thread-locals; it needs musl 1.2");
    pthread_key_delete(key);
}

bool thread_locals_are_readable(uintptr_t) {
    return true;
}

bool thread_locals_may_be_stale(uintptr_t, uintptr_t) {
    return false;
}

void thread_locals_visit_static(uintptr_t control_block, range_visitor *visit) {
    const uintptr_t *keys = get_musl_thread(control_block)->keys;
    if (keys)
        visit((struct range){(uintptr_t)keys, (uintptr_t)(keys + PTHREAD_KEYS_MAX)});
}

void thread_locals_visit_module(uintptr_t control_block, size_t module_id, size_t size,
                                range_visitor *visit) {
    const uintptr_t *dtv = get_musl_thread(control_block)->modules;
    if (module_id && module_id <= dtv[0])
        memory_visit_block((struct range){dtv[module_id], dtv[module_id] + size}, visit);
}
