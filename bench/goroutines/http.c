/* The example server, under wrk. */
#include "bench/workload.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "examples/http.h"

static uint64_t http(struct job *job) {
    if (job->thread)
        return 0;
    int port = http_start(0);
    char port_text[16], scale[32];
    snprintf(port_text, sizeof port_text, "%d", port);
    snprintf(scale, sizeof scale, "%.9g", job->scale);
    char *arguments[] = {"sh", "programs/wrk.sh", port_text, scale, nullptr};
    pid_t wrk_pid = 0;
    int status = 0;
    if (port < 0 || posix_spawnp(&wrk_pid, "sh", nullptr, nullptr, arguments, environ) != 0 ||
        waitpid(wrk_pid, &status, 0) != wrk_pid || status != 0)
        workload_fail("the server or wrk failed");
    return 0;
}
WORKLOAD("http", http);
