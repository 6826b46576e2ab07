/* Another thread's thread-locals and pthread keys, found without its cooperation: it may be in a
 * blocking region. There is one implementation for glibc and one for musl. `control_block` is the
 * thread's pthread_t. */
#pragma once

#include "base/readable_memory.h"

/* Call it before the others, outside any pause. */
void thread_locals_init(void);

/* False if the thread was stopped while it reallocated its dynamic thread vector. */
[[nodiscard]] bool thread_locals_are_readable(uintptr_t control_block);

/* Whether `address` is in the control block, which libc reuses without clearing it. It may then
 * hold the result of a thread that has ended. */
bool thread_locals_may_be_stale(uintptr_t control_block, uintptr_t address);

/* Together these two visit the readable parts of every key and thread-local. Call the second for
 * each module that has a TLS segment, of `size` bytes. */
void thread_locals_visit_static(uintptr_t control_block, range_visitor *visit);
void thread_locals_visit_module(uintptr_t control_block, size_t module_id, size_t size,
                                range_visitor *visit);
