/* The thread that creates workers. See thread_spawner.c. */
#pragma once

#include "base/common.h"

/* Workers get this signal mask, without the signals that the scheduler needs. */
void thread_spawner_set_signal_mask(uint64_t signal_mask);

void thread_spawner_start(void);

/* In a child process. */
void thread_spawner_reset_after_fork(void);
