#include "hidden_list.h"

uintptr_t hidden_address;

void hidden_list_create(void) {
    hidden_address = ~(uintptr_t)list_create(HIDDEN_LIST_LENGTH);
}

struct node *hidden_list_reveal(void) {
    return (struct node *)~hidden_address;
}

void hidden_list_start_cycle(void (*create_holders)(void)) {
    call_and_scrub(hidden_list_create);
    call_and_scrub(create_holders);
    driver_start();
    driver_mark();
    REQUIRE(driver_is_marking() && driver_is_white(hidden_address));
}

void hidden_list_finish_cycle(void) {
    driver_finish();
    for (const struct node *node = hidden_list_reveal(); node; node = node->next)
        REQUIRE(!driver_is_free(~(uintptr_t)node));
    list_check(hidden_list_reveal(), HIDDEN_LIST_LENGTH);
    dusk_check_heap();
}

void hidden_list_require_survival(void (*create_holders)(void), void (*store_list)(void)) {
    hidden_list_start_cycle(create_holders);
    call_and_scrub(store_list);
    REQUIRE(driver_is_marking());
    hidden_list_finish_cycle();
}
