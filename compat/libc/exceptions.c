/* A C++ exception object is malloc memory, and is a root from its allocation until it is freed.
 *
 * These call the two functions of a shared C++ runtime that was loaded with the program. Otherwise
 * they replace them: a C host has no runtime that dlsym can find, though its plugins do, and a
 * static runtime loses its own to these.
 * libstdc++ and libc++abi both put a zeroed header of HEADER_BYTES before the object, in a block
 * from malloc, so either side can free what the other has allocated. */
#include <dlfcn.h>
#include <stdlib.h>

#include "base/interpose.h"
#include "gc/roots/libc_roots.h"

static constexpr size_t HEADER_BYTES = 128;

/* For when malloc fails, as it has if the exception is std::bad_alloc. */
static constexpr size_t RESERVE_BLOCK_COUNT = 64;
static constexpr size_t RESERVE_BLOCK_BYTES = KIB;
alignas(max_align_t) static char reserve[RESERVE_BLOCK_COUNT][RESERVE_BLOCK_BYTES];
static AO_t reserve_is_used[RESERVE_BLOCK_COUNT]; /* claimed by compare-and-swap */

/* A throw takes no lock if it can claim the slot that its object's address hashes to. A slot holds
 * 0, or the inverted address under the size in words. Only the claimant clears it. */
static constexpr unsigned SLOT_INDEX_BITS = 7;
static constexpr size_t MAX_SLOT_WORDS = UINT16_MAX;
static AO_t slots[1 << SLOT_INDEX_BITS];

static AO_t *get_slot(uintptr_t object) {
    return &slots[object * 0x9e3779b97f4a7c15 >> (64 - SLOT_INDEX_BITS)];
}

static void visit_object(uintptr_t object, uintptr_t size, range_visitor *visit) {
    memory_visit_readable((struct range){object, object + size}, visit);
}

static void visit_slots(uintptr_t, uintptr_t, range_visitor *visit) {
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        uintptr_t slot = AO_load(&slots[i]);
        if (slot)
            visit_object(pointer_strip_tag(~slot), (slot >> ADDRESS_BITS) * WORD_SIZE, visit);
    }
}

/* The first has one entry, which stands for all slots. The second has the objects that have no
 * slot: the key is the address, and the word is the size in bytes. */
static struct libc_root_class slot_table = {.visit = visit_slots};
static struct libc_root_class other_objects = {.visit = visit_object};

static void add_root(uintptr_t object, size_t size) {
    if (UNLIKELY(!libc_roots_has_entries(&slot_table)))
        libc_roots_pin(&slot_table, 0, 0);
    size_t word_count = size / WORD_SIZE;
    if (word_count > MAX_SLOT_WORDS ||
        !AO_compare_and_swap_full(get_slot(object), 0,
                                  word_count << ADDRESS_BITS | pointer_strip_tag(~object)))
        libc_roots_pin(&other_objects, object, size);
}

static void remove_root(uintptr_t object) {
    AO_t *slot = get_slot(object);
    if (pointer_strip_tag(~AO_load(slot)) == pointer_strip_tag(object))
        AO_store_release(slot, 0);
    else
        libc_roots_remove(&other_objects, object);
}

static char *allocate_from_reserve(size_t size) {
    for (size_t i = 0; i < RESERVE_BLOCK_COUNT && size <= RESERVE_BLOCK_BYTES - HEADER_BYTES; i++)
        if (AO_compare_and_swap_full(&reserve_is_used[i], false, true))
            return reserve[i];
    fatal("out of memory in __cxa_allocate_exception for an exception object (size %zu)", size);
}

#define CXX_ABI_FUNCTION(name) __asm__(WRAPPER_NAME(name)) __attribute__((visibility("default")))

void *exception_allocate(size_t size) CXX_ABI_FUNCTION(__cxa_allocate_exception);
void exception_free(void *object) CXX_ABI_FUNCTION(__cxa_free_exception);

/* Both or neither are set, by the constructor. The runtime's own emergency pool must be used where
 * there is one: libc++abi inlines its __cxa_free_exception, and would pass `reserve` to free. */
static typeof(exception_allocate) *runtime_allocate;
static typeof(exception_free) *runtime_free;

#ifndef WRAP_AT_LINK_TIME
/* Each runtime defines it in the same object file as the two functions. Testing it first avoids a
 * dlsym that fails, which would call malloc and leave a message for dlerror. */
[[gnu::weak]] extern void *
allocate_dependent_exception(void) __asm__("__cxa_allocate_dependent_exception");

EARLY_CONSTRUCTOR static void find_runtime_functions(void) {
    if (!allocate_dependent_exception ||
        dlsym(RTLD_DEFAULT, "__cxa_allocate_exception") != (void *)exception_allocate)
        return;
    runtime_free = (typeof(runtime_free))dlsym(RTLD_NEXT, "__cxa_free_exception");
    if (runtime_free)
        runtime_allocate = (typeof(runtime_allocate))dlsym(RTLD_NEXT, "__cxa_allocate_exception");
}
#endif

static void *allocate_without_runtime(size_t size) {
    char *block = size <= PTRDIFF_MAX ? malloc(HEADER_BYTES + size) : nullptr;
    if (UNLIKELY(!block))
        block = allocate_from_reserve(size);
    memset(block, 0, HEADER_BYTES);
    return block + HEADER_BYTES;
}

static void free_without_runtime(void *object) {
    char *block = (char *)object - HEADER_BYTES;
    size_t reserve_offset = (uintptr_t)block - (uintptr_t)reserve;
    if (UNLIKELY(reserve_offset < sizeof reserve))
        AO_store_release(&reserve_is_used[reserve_offset / RESERVE_BLOCK_BYTES], false);
    else
        free(block);
}

void *exception_allocate(size_t size) {
    void *object = runtime_allocate ? runtime_allocate(size) : allocate_without_runtime(size);
    if (size >= WORD_SIZE)
        add_root((uintptr_t)object, size);
    return object;
}

void exception_free(void *object) {
    remove_root((uintptr_t)object);
    if (runtime_free)
        runtime_free(object);
    else
        free_without_runtime(object);
}
