/* Modules that are loaded and unloaded. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "forked.h"
#include "roots/plugin.h"

static plugin_root_function *root_in_plugin;
static void *volatile *volatile shared_root;
static atomic_int stage;

static void *load_plugin(const char *path) {
    void *plugin = dlopen(path, RTLD_NOW);
    REQUIRE_THAT(plugin, "%s", dlerror());
    root_in_plugin = (plugin_root_function *)dlsym(plugin, "plugin_root");
    return plugin;
}

static void *share_thread_local(void *unused) {
    shared_root = root_in_plugin(PLUGIN_THREAD_LOCAL);
    stage = 1;
    while (stage == 1)
        usleep(100);
    return unused;
}

CASE(a_plugins_globals_and_thread_locals_are_roots_until_it_is_unloaded) {
    dusk_collect();
    void *plugin = load_plugin(PLUGIN);
    pthread_t thread = start_thread(share_thread_local, nullptr);
    spin_until_at_least(&stage, 1);
    watch watches[] = {watch_new_in(root_in_plugin(PLUGIN_GLOBAL)),
                       watch_new_in(root_in_plugin(PLUGIN_THREAD_LOCAL)),
                       watch_new_in(shared_root)};
    for (size_t i = 0; i < 3; i++)
        REQUIRE_KEPT(watches[i]);
    REQUIRE(dlclose(plugin) == 0);
#ifdef __GLIBC__ /* musl never unloads one */
    for (size_t i = 0; i < 3; i++)
        REQUIRE_FREED(watches[i]);
#endif
    stage = 2;
    join_thread(thread);
}

CASE(dlopen_and_dlclose_in_mid_cycle, .options = "stress=1") {
    struct node *long_list = list_create(20000);
    for (int round = 0; round < 300 || read_gc_stats().cycles < 100; round++) {
        void *plugin = load_plugin(PLUGIN);
        void *volatile *root = root_in_plugin(round % 2 ? PLUGIN_GLOBAL : PLUGIN_THREAD_LOCAL);
        *root = list_create(1000);
        make_garbage(100 * KIB);
        struct node *list = *root;
        REQUIRE(dlclose(plugin) == 0);
        make_garbage(100 * KIB);
        list_check(list, 1000);
    }
    list_check(long_list, 20000);
}

static void load_copy_and_fill(void) {
    int from = open(PLUGIN, O_RDONLY | O_CLOEXEC), copy = memfd_create("plugin", MFD_CLOEXEC);
    REQUIRE(sendfile(copy, from, nullptr, MIB) > 0 && close(from) == 0);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    load_plugin(path);
    *root_in_plugin(PLUGIN_GLOBAL) = list_create(100);
}

/* Some are loaded as a pause is about to stop the world. */
CASE(each_new_plugin_is_a_root_at_once, .options = "stress=1,verify=1") {
    for (int round = 0; round < 100; round++) {
        call_and_scrub(load_copy_and_fill);
        for (uint64_t cycles = read_gc_stats().cycles; read_gc_stats().cycles < cycles + 2;)
            make_garbage(KIB);
        list_check(*root_in_plugin(PLUGIN_GLOBAL), 100);
    }
}

/* The state in the middle of dlclose: unmapped, but listed, and with the list's lock watches. */
static int unmap_plugin_and_block(struct dl_phdr_info *module, size_t size, void *unused) {
    if (strcmp(module->dlpi_name, PLUGIN) != 0)
        return 0;
    size = 0;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr;
         segment < module->dlpi_phdr + module->dlpi_phnum; segment++)
        size = segment->p_type == PT_LOAD ? segment->p_vaddr + segment->p_memsz : size;
    REQUIRE(!unused && munmap((void *)module->dlpi_addr, size) == 0);
    stage = 1;
    for (;;)
        pause();
}

static void *begin_unloading(void *unused) {
    dl_iterate_phdr(unmap_plugin_and_block, unused);
    return unused;
}

CASE(a_fork_cuts_dlclose_short, .options = "GOGC=off") {
    dusk_collect();
    struct node *list = list_create(1000);
    load_plugin(PLUGIN);
    start_thread(begin_unloading, nullptr);
    spin_until_at_least(&stage, 1);
    collect_in_child(list, 1000);
    _exit(0);
}

#ifdef __GLIBC__

CASE(globals_and_thread_locals_in_other_namespaces_are_roots) {
    for (int round = 0; round < 2; round++) {
        void *plugins[2];
        watch watches[4];
        for (size_t i = 0; i < 2; i++) {
            plugins[i] = dlmopen(LM_ID_NEWLM, PLUGIN, RTLD_NOW);
            REQUIRE_THAT(plugins[i], "%s", dlerror());
            root_in_plugin = (plugin_root_function *)dlsym(plugins[i], "plugin_root");
            watches[2 * i] = watch_new_in(root_in_plugin(PLUGIN_GLOBAL));
            watches[2 * i + 1] = watch_new_in(root_in_plugin(PLUGIN_THREAD_LOCAL));
        }
        for (size_t i = 0; i < 2; i++) {
            REQUIRE_KEPT(watches[2 * i]);
            REQUIRE_KEPT(watches[2 * i + 1]);
            REQUIRE(dlclose(plugins[i]) == 0);
            REQUIRE_FREED(watches[2 * i]);
            REQUIRE_FREED(watches[2 * i + 1]);
        }
    }
}

/* The second plugin gets the first one's module id, while the thread still has the first's block.
 */
CASE(the_tls_block_of_an_unloaded_plugin_is_not_scanned_for_its_successor) {
    void *plugin = load_plugin(PLUGIN);
    pthread_t thread = start_thread(share_thread_local, nullptr);
    spin_until_at_least(&stage, 1);
    watch in_stale_block = watch_new_in(shared_root);
    REQUIRE_KEPT(in_stale_block);
    REQUIRE(dlclose(plugin) == 0);
    load_plugin(LARGE_PLUGIN);
    watch in_new_block = watch_new_in(root_in_plugin(PLUGIN_THREAD_LOCAL));
    REQUIRE_FREED(in_stale_block);
    REQUIRE_KEPT(in_new_block);
    stage = 2;
    join_thread(thread);
}

#endif
