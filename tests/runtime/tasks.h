/* Starting goroutines, and waiting for them to end or to park. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gc/probe.h"

#define NUMBER(argument) ((intptr_t)(argument))
#define ARGUMENT(number) ((void *)(intptr_t)(number))

/* A case whose body runs on a goroutine. */
#define GO_CASE(name, ...)                     \
    static void body_##name(void *unused);     \
    CASE(name, __VA_ARGS__) {                  \
        task_start_case(body_##name, nullptr); \
        dusk_waitgroup_wait(&case_tasks);      \
    }                                          \
    static void body_##name(__attribute__((unused)) void *unused)

extern dusk_waitgroup case_tasks;
void task_start_case(void (*function)(void *), void *argument);

/* task_wait_all waits for all that these have started. The second numbers them from 0. */
void task_start(void (*function)(void *), void *argument);
void task_start_many(void (*function)(void *), size_t count);
void task_start_with(void (*function)(void *), void *argument, struct dusk_go_options options);
void task_wait_all(void);

/* What dusk_dump_goroutines writes, from malloc. */
char *read_goroutine_dump(void);

/* Sleeps until `count` lines of the dump contain `text`. */
void wait_for_dump_lines(const char *text, size_t count);

/* Sleeps until the counter reaches `value`. */
void wait_for_count(const atomic_int *counter, int value);

/* Keeps the core busy, with no call to dusk. */
void spin_for(int64_t duration_ns);

/* The function must panic, with a message that has this text. */
void require_panic(void (*function)(void *), void *argument, const char *text);
