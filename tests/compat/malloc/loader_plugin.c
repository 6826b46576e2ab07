/* A library for host.c. With DEPENDENCY defined, it is that library's own dependency. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "support/process.h"

void dependency_free(void *block);

#ifdef DEPENDENCY

void dependency_free(void *block) {
    free(block);
}

#else

void *plugin_allocate(size_t size);
void plugin_free(void *block);
int plugin_start_thread(pthread_t *thread, void *(*function)(void *));
int plugin_join_thread(pthread_t thread);

size_t plugin_thread_count_in_constructor;

/* The heap grows enough for dusk-scavenger, while the loader's lock is held. */
__attribute__((constructor)) static void allocate_in_constructor(void) {
    free(strdup("allocated by libc, and freed here"));
    static void *volatile blocks[32];
    for (int i = 0; i < 32 && getenv("GROW_HEAP_IN_CONSTRUCTOR"); i++)
        blocks[i] = plugin_allocate(1 << 20);
    (void)blocks;
    plugin_thread_count_in_constructor = process_count_threads();
}

void *plugin_allocate(size_t size) {
    return realloc(calloc(1, size / 2), size);
}

void plugin_free(void *block) {
    dependency_free(block);
}

int plugin_start_thread(pthread_t *thread, void *(*function)(void *)) {
    return pthread_create(thread, nullptr, function, nullptr);
}

int plugin_join_thread(pthread_t thread) {
    return pthread_join(thread, nullptr);
}

#endif
