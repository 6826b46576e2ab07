/* fork, and dlopen and dlclose of a plugin. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actions.h"
#include "gc/roots/plugin.h"

constexpr size_t CHILD_STEPS = 500;
constexpr size_t STEPS_WITH_PLUGIN_ROOT = 200;

/* Held while the plugin stores a reference, and across fork: in the child, verify=1 would correctly
 * report the pointer in the malloc block that holds the TLS of a thread that no longer exists. */
static pthread_mutex_t plugin_lock = PTHREAD_MUTEX_INITIALIZER;

[[noreturn]] static void run_child(struct rng rng) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    struct worker self = {.rng = rng};
    graph_recover_from_fork();
    for (size_t i = 0; i < CHILD_STEPS; i++) {
        graph_step(&self);
        blocks_exchange_block(&self);
    }
    dusk_collect();
    graph_audit();
    blocks_check_all();
    dusk_check_heap();
    _exit(0);
}

/* If the child aborts or fails, the parent does the same. */
void process_fork_and_check(struct worker *self) {
    pthread_mutex_lock(&plugin_lock);
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0)
        run_child(self->rng);
    pthread_mutex_unlock(&plugin_lock);
    int status = 0;
    REQUIRE(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT)
        __builtin_abort();
    REQUIRE_THAT(status == 0, "the child exited with wait status %#x", status);
    action_counts[ACTION_FORK]++;
}

static int allocate_under_loader_lock(struct dl_phdr_info *, size_t, void *self) {
    for (size_t i = 0; i < 20; i++)
        blocks_exchange_block(self);
    return 0;
}

void process_use_plugin(struct worker *self) {
    void *plugin = MODEL_RETRY_ALLOCATION(dlopen(PLUGIN, RTLD_NOW));
    plugin_root_function *get_plugin_root = (plugin_root_function *)dlsym(plugin, "plugin_root");
    dl_iterate_phdr(allocate_under_loader_lock, self);
    struct ref *local = graph_pick_local(self);
    struct model *model = local->model;
    if (model && pthread_mutex_trylock(&plugin_lock) == 0) {
        void *volatile *root =
            get_plugin_root(one_in(self, 2) ? PLUGIN_GLOBAL : PLUGIN_THREAD_LOCAL);
        *root = local->pointer;
        *local = (struct ref){0};
        for (size_t i = 0; i < STEPS_WITH_PLUGIN_ROOT; i++)
            graph_step(self);
        model_check(*local = (struct ref){*root, model});
        *root = nullptr;
        pthread_mutex_unlock(&plugin_lock);
        action_counts[ACTION_PLUGIN]++;
    }
    REQUIRE(dlclose(plugin) == 0);
}
