/* The remembered set: a byte for each 512 bytes of address space, which the barrier sets on every
 * store into an object that may be old, while the next cycle may be minor.
 *
 * An object that is young after a cycle was allocated after that cycle's first pause. So if card
 * marking has been enabled since that pause, every pointer from an old object to a young one is
 * under a dirty card. Each first pause swaps two tables, and markers scan and clear the retired
 * one. Addresses 8 GiB apart share a card, which only causes some redundant scanning.
 * tests/models/minor_cycle.pml checks this protocol. */
#pragma once

#include "base/common.h"

/* The world is stopped for these. Returns false if there is no memory for the tables. */
[[nodiscard]] bool card_table_allocate(void);

/* Retires the table if the barrier has been writing to it. */
void card_table_swap(bool will_mark_cards);

/* Queues the scan and the clearing of the table that was just retired, if one was. */
void card_table_queue_scan(void);
