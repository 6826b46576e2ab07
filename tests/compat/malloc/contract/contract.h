/* One program that uses libc's names only. It is built to be preloaded, linked shared and linked
 * -static, and contract_test.c runs each scenario in all three. */
#pragma once

#include <dusk.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../../../compat/malloc/gnu_malloc.h"
#include "support/process.h"
#include "support/rng.h"
#include "support/scenario.h"
#include "support/thread.h"

#ifdef PRELOADED
#pragma weak dusk_check_heap
#pragma weak dusk_read_heap_stats_sized
#pragma weak dusk_read_size_class_stats_sized
#pragma weak dusk_format_heap_stats
#pragma weak dusk_set_option
#pragma weak dusk_usable_size
#ifndef __GLIBC__
#pragma weak malloc_trim
#pragma weak malloc_stats
#pragma weak malloc_info
#pragma weak mallinfo
#pragma weak mallinfo2
#pragma weak pvalloc
#endif
#endif

/* This libc lacks them, so only a preload can supply them to a program not linked with dusk. */
void free_sized(void *block, size_t size) __attribute__((weak));
void free_aligned_sized(void *block, size_t alignment, size_t size) __attribute__((weak));

constexpr size_t KIB = (size_t)1 << 10;
constexpr size_t MIB = (size_t)1 << 20;
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

void scenario_add(struct scenario scenario);

#define CONTRACT(name)                                          \
    static void name(void);                                     \
    __attribute__((constructor)) static void name##_add(void) { \
        scenario_add((struct scenario)SCENARIO(name));          \
    }                                                           \
    static void name(void)

/* Hides a value from the compiler and the analyzer, which reject deliberate misuse. */
#define OPAQUE(value) ((typeof((void)0, (value)))hide_from_optimizer((uintptr_t)(value)))

static inline uintptr_t hide_from_optimizer(uintptr_t value) {
    __asm__ volatile("" : "+r"(value) : : "memory");
    return value;
}

/* malloc and memset. */
void *allocate_filled(size_t size, int byte);
bool is_filled_with(const void *block, size_t size, int byte);

struct dusk_heap_stats read_heap_stats(void);
void run_on_thread(void *(*function)(void *), void *argument);
void require_clean_exit(pid_t child);

void require_rss_falls_under(size_t limit, int seconds);

/* Written blocks of mixed sizes, up to max_size each, in random order. */
struct block_set {
    void **blocks;
    size_t count;
};

struct block_set block_set_create(struct rng *rng, size_t bytes, size_t max_size);
void block_set_free(struct block_set block_set);

/* Log-uniform, from 8 to max_size. */
size_t choose_random_size(struct rng *rng, size_t max_size);
