#include "compat/libgc/weak/links.h"

#include "compat/libgc/abi.h"
#include "compat/libgc/library.h"
#include "compat/libgc/table.h"
#include "gc/client/client.h"
#include "gc/client/heap.h"

struct link {
    uintptr_t address, object;
};

static struct table short_links = TABLE_OF(struct link);
static struct table long_links = TABLE_OF(struct link);

static void check_link_address(uintptr_t address) {
    if (!address || address % WORD_SIZE)
        libgc_abort("disappearing link (%p) is not the address of an aligned word",
                    (void *)address);
}

static int add_link(struct table *table, uintptr_t address, uintptr_t object) {
    check_link_address(address);
    libgc_lock();
    size_t count = table->count;
    struct link *link = table_add(table, address);
    if (link)
        link->object = object;
    int result = !link ? GC_NO_MEMORY : table->count == count ? GC_DUPLICATE : GC_SUCCESS;
    libgc_unlock();
    return result;
}

static int remove_link(struct table *table, uintptr_t address) {
    libgc_lock();
    struct link *link = table_find(table, address);
    if (link)
        table_remove(table, link);
    libgc_unlock();
    return link != nullptr;
}

/* Adding cannot fail just after a removal. */
static int move_link(struct table *table, uintptr_t address, uintptr_t new_address) {
    check_link_address(new_address);
    libgc_lock();
    struct link *link = table_find(table, address);
    int result = link ? GC_SUCCESS : GC_NOT_FOUND;
    if (link && new_address != address && table_find(table, new_address)) {
        result = GC_DUPLICATE;
    } else if (link) {
        uintptr_t object = link->object;
        table_remove(table, link);
        add_link(table, new_address, object);
    }
    libgc_unlock();
    return result;
}

GC_CALL(int, GC_general_register_disappearing_link, uintptr_t address, uintptr_t object) {
    return add_link(&short_links, address, object);
}

GC_CALL(int, GC_register_disappearing_link, uintptr_t address) {
    if (!client_find_slot((void *)address).span)
        libgc_abort("GC_register_disappearing_link: link (%p) is not inside a collected object",
                    (void *)address);
    return add_link(&short_links, address, address);
}

GC_CALL(int, GC_unregister_disappearing_link, uintptr_t address) {
    return remove_link(&short_links, address);
}

GC_CALL(int, GC_move_disappearing_link, uintptr_t address, uintptr_t new_address) {
    return move_link(&short_links, address, new_address);
}

GC_CALL(int, GC_register_long_link, uintptr_t address, uintptr_t object) {
    return add_link(&long_links, address, object);
}

GC_CALL(int, GC_unregister_long_link, uintptr_t address) {
    return remove_link(&long_links, address);
}

GC_CALL(int, GC_move_long_link, uintptr_t address, uintptr_t new_address) {
    return move_link(&long_links, address, new_address);
}

static bool clear_if_unmarked(void *entry, void *) {
    const struct link *link = entry;
    if (!client_is_unmarked(link->object))
        return true;
    *(void **)link->address = nullptr;
    return false;
}

static bool is_link_memory_live(void *entry, void *) {
    return !client_is_unmarked(((const struct link *)entry)->address);
}

void links_clear_short(void) {
    table_filter(&short_links, clear_if_unmarked, nullptr);
}

/* Also removes the links that are inside dead objects. */
void links_clear_long(void) {
    table_filter(&short_links, is_link_memory_live, nullptr);
    table_filter(&long_links, clear_if_unmarked, nullptr);
    table_filter(&long_links, is_link_memory_live, nullptr);
}
