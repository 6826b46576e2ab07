/* A C program that loads libraries. The scenario's argument is the library's path. */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/process.h"
#include "support/scenario.h"
#include "support/thread.h"

constexpr int THREAD_COUNT = 4;

static void *library;
static pthread_barrier_t barrier;

static void *find_symbol(const char *name) {
    void *symbol = dlsym(library, name);
    REQUIRE_THAT(symbol, "%s", dlerror());
    return symbol;
}

static void load_library(int flags) {
    library = dlopen(scenario_argument, flags);
    REQUIRE_THAT(library, "%s", dlerror());
}

static void cxx_plugin(void) {
    REQUIRE(!dlsym(RTLD_DEFAULT, "__cxa_throw"));
    load_library(RTLD_NOW);
    ((void (*)(void))find_symbol("run_in_plugin"))();
}

static void *allocate_after_barrier(void *) {
    for (int round = 0; round < 3; round++) {
        pthread_barrier_wait(&barrier);
        void *block = ((void *(*)(size_t))find_symbol("dusk_malloc"))(100);
        REQUIRE(block);
        ((void (*)(void *))find_symbol("dusk_free"))(block);
        pthread_barrier_wait(&barrier);
    }
    pthread_barrier_wait(&barrier);
    return nullptr;
}

/* The threads start before the library is loaded, and exit after its last dlclose. */
static void dlopen_libdusk(void) {
    pthread_t threads[THREAD_COUNT];
    pthread_barrier_init(&barrier, nullptr, THREAD_COUNT + 1);
    for (int i = 0; i < THREAD_COUNT; i++)
        threads[i] = start_thread(allocate_after_barrier, nullptr);
    for (int round = 0; round < 3; round++) {
        load_library(RTLD_NOW);
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        REQUIRE(dlclose(library) == 0);
    }
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < THREAD_COUNT; i++)
        join_thread(threads[i]);
}

#ifdef __GLIBC__

#include <sys/single_threaded.h>

/* dusk's usable size for 200 bytes is 208, and glibc's is 200. */
static void exchange_blocks(void) {
    void *block = ((void *(*)(size_t))find_symbol("plugin_allocate"))(200);
    REQUIRE(malloc_usable_size(block) == 208);
    free(block);
    block = malloc(200);
    ((void (*)(void *))find_symbol("plugin_free"))(block);
    REQUIRE(malloc(200) == block);
}

static void deepbind_eager(void) {
    load_library(RTLD_NOW | RTLD_DEEPBIND);
    exchange_blocks();
}

static void deepbind_lazy(void) {
    load_library(RTLD_LAZY | RTLD_DEEPBIND);
    exchange_blocks();
}

static void deepbind_by_dlmopen(void) {
    REQUIRE((library = dlmopen(LM_ID_BASE, scenario_argument, RTLD_LAZY | RTLD_DEEPBIND)));
    exchange_blocks();
}

/* The handle finds the C++ runtime's operators, as the plugin's own references do. */
static void deepbind_cxx_operators(void) {
    load_library(RTLD_NOW | RTLD_DEEPBIND);
    void *object = ((void *(*)(size_t))find_symbol("_Znwm"))(200);
    REQUIRE(malloc_usable_size(object) == 208);
    ((void (*)(void *))find_symbol("_ZdlPv"))(object);
    REQUIRE(malloc(200) == object);
}

/* As a foreign function interface does. */
static void dlsym_with_libc_handle(void) {
    REQUIRE((library = dlopen("libc.so.6", RTLD_LAZY)));
    for (const char *const *name = (const char *[]){"malloc", "free", "memalign", nullptr}; *name;
         name++)
        REQUIRE_THAT(find_symbol(*name) == dlsym(RTLD_DEFAULT, *name), "%s", *name);
}

/* $ORIGIN is the directory of dlopen's caller, which must remain this program. */
static void origin_is_the_callers(void) {
    REQUIRE_THAT(dlopen("$ORIGIN/libloader_plugin.so", RTLD_NOW), "%s", dlerror());
    REQUIRE_THAT(dlmopen(LM_ID_BASE, "$ORIGIN/libloader_plugin.so", RTLD_NOW), "%s", dlerror());
}

static void *sleep_after_barrier(void *) {
    pthread_barrier_wait(&barrier);
    for (;;)
        pause();
    return nullptr;
}

static void no_thread_starts_in_the_loader(void) {
    pthread_barrier_init(&barrier, nullptr, 2);
    start_thread(sleep_after_barrier, nullptr);
    pthread_barrier_wait(&barrier);
    REQUIRE(setenv("GROW_HEAP_IN_CONSTRUCTOR", "1", true) == 0);
    load_library(RTLD_NOW);
    REQUIRE(*(size_t *)find_symbol("plugin_thread_count_in_constructor") == 2);
    free(malloc(1 << 20));
    REQUIRE(process_count_threads() == 3);
}

static void *allocate_large_blocks(void *) {
    for (size_t round = 0; round < 300; round++) {
        size_t *blocks[64];
        for (size_t i = 0; i < 64; i++)
            *(blocks[i] = malloc(40000 + i * 8192)) = (size_t)blocks + i;
        for (size_t i = 0; i < 64; i++) {
            REQUIRE(*blocks[i] == (size_t)blocks + i);
            free(blocks[i]);
        }
    }
    return nullptr;
}

/* The second libc starts the thread, so the first one has not cleared its flag. */
static void thread_of_another_namespace(void) {
    REQUIRE_THAT((library = dlmopen(LM_ID_NEWLM, scenario_argument, RTLD_NOW)), "%s", dlerror());
    int (*start)(pthread_t *, void *(*)(void *)) = find_symbol("plugin_start_thread");
    pthread_t thread;
    REQUIRE(__libc_single_threaded && start(&thread, allocate_large_blocks) == 0);
    allocate_large_blocks(nullptr);
    REQUIRE(((int (*)(pthread_t))find_symbol("plugin_join_thread"))(thread) == 0);
    REQUIRE(!__libc_single_threaded);
}

SCENARIO_MAIN(SCENARIO(cxx_plugin), SCENARIO(dlopen_libdusk), SCENARIO(deepbind_eager),
              SCENARIO(deepbind_lazy), SCENARIO(deepbind_by_dlmopen),
              SCENARIO(deepbind_cxx_operators), SCENARIO(dlsym_with_libc_handle),
              SCENARIO(origin_is_the_callers), SCENARIO(no_thread_starts_in_the_loader),
              SCENARIO(thread_of_another_namespace))
#else
SCENARIO_MAIN(SCENARIO(cxx_plugin), SCENARIO(dlopen_libdusk))
#endif
