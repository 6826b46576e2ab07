#include "gc/threads/thread_locals.h"

#include "base/fatal.h"
#include "base/interpose.h"

/* How glibc describes a field of its own to debuggers. */
struct field_descriptor {
    uint32_t bits, count, offset;
};

static constexpr size_t KEY_BLOCK_COUNT = 32;
static constexpr size_t MAX_DTV_LENGTH = 1 << 20;

/* An entry of a thread's dynamic thread vector, indexed by module id. Entry -1 holds the vector's
 * length, and entry 0 the generation of the loader's state that the vector reflects. */
struct dtv_entry {
    uintptr_t value, allocation;
};

/* The loader's table of module ids, in chunks. */
struct slot_list {
    size_t length;
    const struct slot_list *next;
    struct slot {
        size_t generation; /* in which the id was last assigned or released */
        const void *module;
    } slots[];
};

/* Written by thread_locals_init. Threads that race there store the same values. */
static size_t control_block_bytes, static_area_bytes, key_block_bytes, keys_offset, dtv_offset;
static const struct slot_list *const *slot_list_head;

/* A static program has a variable of its own. Otherwise it is a member of _rtld_global. */
static const struct slot_list *const *find_slot_list_head(void) {
    const struct field_descriptor *member =
        LIBC_PRIVATE(_thread_db_rtld_global__dl_tls_dtv_slotinfo_list);
    const char *loader_state = member ? LIBC_PRIVATE(_rtld_global) : nullptr;
    return (const struct slot_list *const *)(loader_state
                                                 ? loader_state + member->offset
                                                 : LIBC_PRIVATE(_dl_tls_dtv_slotinfo_list));
}

void thread_locals_init(void) {
    const uint32_t *pthread_size = LIBC_PRIVATE(_thread_db_sizeof_pthread);
    const uint32_t *key_block_size = LIBC_PRIVATE(_thread_db_sizeof_pthread_key_data_level2);
    const struct field_descriptor *keys = LIBC_PRIVATE(_thread_db_pthread_specific);
    const struct field_descriptor *dtv = LIBC_PRIVATE(_thread_db_pthread_dtvp);
    void (*get_static_size)(size_t *, size_t *) = LIBC_PRIVATE(_dl_get_tls_static_info);
    slot_list_head = find_slot_list_head();
    if (!pthread_size || !key_block_size || !keys || !dtv || !get_static_size || !slot_list_head)
        fatal("the collector cannot find this libc's thread-locals; it needs glibc 2.35 or later");
    size_t alignment = 0;
    get_static_size(&static_area_bytes, &alignment);
    control_block_bytes = *pthread_size;
    key_block_bytes = *key_block_size;
    keys_offset = keys->offset;
    dtv_offset = dtv->offset;
}

/* The static TLS blocks, without the control block. On x86-64 they precede it, and
 * static_area_bytes includes it. On aarch64 they follow it. */
static struct range get_static_area(uintptr_t control_block) {
    uintptr_t end = control_block + control_block_bytes;
#ifdef __x86_64__
    return (struct range){end - static_area_bytes, control_block};
#else
    return (struct range){end, end + static_area_bytes};
#endif
}

/* Blocks outside the static area and the control block are from malloc. A thread can be stopped
 * between freeing one and clearing its pointer, so the memory may be unmapped. */
static void visit_allocated_block(uintptr_t control_block, uintptr_t start, size_t size,
                                  range_visitor *visit) {
    if (start && start != UINTPTR_MAX && !range_contains(get_static_area(control_block), start) &&
        start - control_block >= control_block_bytes)
        memory_visit_readable((struct range){start, start + size}, visit);
}

static const struct dtv_entry *get_dtv(uintptr_t control_block) {
    return *(const struct dtv_entry **)(control_block + dtv_offset);
}

/* glibc reallocates the vector and then stores its new address. In between, the old one is freed
 * memory, whose first word holds an allocator's link instead of the length. */
bool thread_locals_are_readable(uintptr_t control_block) {
    const struct dtv_entry *dtv = get_dtv(control_block);
    return memory_is_readable((uintptr_t)(dtv - 1)) && dtv[-1].value - 1 < MAX_DTV_LENGTH;
}

bool thread_locals_may_be_stale(uintptr_t control_block, uintptr_t address) {
    return address - control_block < control_block_bytes;
}

void thread_locals_visit_static(uintptr_t control_block, range_visitor *visit) {
    visit((struct range){control_block, control_block + control_block_bytes});
    memory_visit_block(get_static_area(control_block), visit);
    const uintptr_t *key_blocks = (const uintptr_t *)(control_block + keys_offset);
    for (size_t i = 0; i < KEY_BLOCK_COUNT; i++)
        visit_allocated_block(control_block, key_blocks[i], key_block_bytes, visit);
}

/* A thread updates its vector lazily, before it next uses a module of a later generation. Until
 * then, its entry for that module's id is the block of an unloaded module, of another size. */
static bool is_dtv_entry_current(const struct dtv_entry *dtv, size_t module_id) {
    const struct slot_list *list = *slot_list_head;
    size_t index = module_id;
    for (; list && index >= list->length; list = list->next)
        index -= list->length;
    return list && list->slots[index].module && list->slots[index].generation <= dtv[0].value;
}

void thread_locals_visit_module(uintptr_t control_block, size_t module_id, size_t size,
                                range_visitor *visit) {
    const struct dtv_entry *dtv = get_dtv(control_block);
    if (module_id <= dtv[-1].value && is_dtv_entry_current(dtv, module_id))
        visit_allocated_block(control_block, dtv[module_id].value, size, visit);
}
