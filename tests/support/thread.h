/* pthread_create and pthread_join, exiting the process on failure. */
#pragma once

#include <pthread.h>

pthread_t start_thread(void *(*function)(void *), void *argument);
void *join_thread(pthread_t thread);
