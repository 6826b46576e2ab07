#pragma once

/* Checks every structure of both heaps. The world is stopped, between a sweep and the next cycle.
 */
void check_stopped_heap(void);
