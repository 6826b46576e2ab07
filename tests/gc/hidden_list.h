/* A list that no root points to, for cycles that take their snapshot late. To such a cycle it looks
 * like a list that the program has taken out of an object that was not yet scanned. */
#pragma once

#include "driver.h"

#define TRACKED DRIVEN ",track_writes=1"

/* A case that does nothing where the kernel refuses write tracking. */
#define TRACKED_CASE(name)             \
    static void tracked_##name(void);  \
    CASE(name, .options = TRACKED) {   \
        if (driver_can_track_writes()) \
            tracked_##name();          \
    }                                  \
    static void tracked_##name(void)

constexpr size_t HIDDEN_LIST_LENGTH = 20000;

/* The complement of the address of the list's head. */
extern uintptr_t hidden_address;

void hidden_list_create(void);
struct node *hidden_list_reveal(void);

/* Creates the list, calls create_holders, starts a cycle and lets its marking drain. */
void hidden_list_start_cycle(void (*create_holders)(void));

/* Finishes the cycle, and checks that the whole list survived it. */
void hidden_list_finish_cycle(void);

/* Both, with a call to store_list between them. */
void hidden_list_require_survival(void (*create_holders)(void), void (*store_list)(void));
