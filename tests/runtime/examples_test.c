#include <criterion/criterion.h>
#include <netinet/in.h>
#include <signal.h>
#include <unistd.h>

#include "support/child.h"
#include "support/text.h"

#define EXAMPLE(name) BUILD_ROOT "/examples/" name

static void expect_output(const char *const *argv, const char *text) {
    struct child child = child_run(.argv = argv);
    assert_child_succeeded(&child);
    cr_assert(strstr(child.out, text), "expected \"%s\" in %s", text, child.out);
    child_free(&child);
}

Test(examples, ring_counts_its_hops) {
    expect_output(STRINGS(EXAMPLE("ring")), "The token made 100000 hops.");
    expect_output(STRINGS(EXAMPLE("ring"), "3", " 5\n"), "The token made 15 hops.");
    struct child child = child_run(.argv = STRINGS(EXAMPLE("ring"), "many"));
    cr_assert(child.status == 2);
    assert_child_stderr_contains(&child, "GOROUTINES takes a whole number");
    child_free(&child);
}

Test(examples, workers_stop_when_cancelled_or_out_of_time) {
    expect_output(STRINGS(EXAMPLE("workers"), "100"), "Found 100 primes.");
    expect_output(STRINGS(EXAMPLE("workers"), "1000000000", "50"), "before the time ran out.");
}

static int wait_for_port(const struct child *server) {
    char line[100] = "";
    while (pread(fileno(server->out_file), line, sizeof line - 1, 0) <= 0)
        usleep(1000);
    return (int)strtol(strrchr(line, ':') + 1, nullptr, 10);
}

/* Sends the text a few bytes at a time, and returns all that comes back. */
static char *send_request(int port, const char *text) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int client = socket(AF_INET, SOCK_STREAM, 0);
    cr_assert(client >= 0 && connect(client, (struct sockaddr *)&address, sizeof address) == 0);
    for (size_t length = 0; (length = strnlen(text, 7)); text += length)
        cr_assert(write(client, text, length) == (ssize_t)length);
    char *reply = calloc(1, 4096);
    cr_assert(reply && recv(client, reply, 4095, MSG_WAITALL) > 0);
    close(client);
    return reply;
}

Test(examples, server_responds_under_load_and_stress, .timeout = 60) {
    struct child server = child_start(.argv = STRINGS(EXAMPLE("server"), "0"),
                                      .env = STRINGS("DUSK_OPTIONS=stress=1,verify=1"));
    int port = wait_for_port(&server);
    char *url = text_format("http://127.0.0.1:%d/", port);
    struct child load = child_run(.argv = STRINGS("wrk", "-t1", "-c20", "-d1s", url));
    assert_child_succeeded(&load);
    cr_assert(!strstr(load.out, "errors") && !strstr(load.out, "Non-2xx"), "%s", load.out);

    char *reply = send_request(port, "GET /a HTTP/1.1\r\n\r\n"
                                     "GET /b HTTP/1.1\r\nEmpty:\r\nconnection:  Close\r\n\r\n");
    cr_assert(strstr(reply, "Content-Length: 23\r\n\r\n/a came with 0 headers\nHTTP/1.1 200") &&
                  strstr(reply, "/b came with 2 headers\n"),
              "%s", reply);
    free(reply);
    reply = send_request(port, "GET /a HTTP/1.1\r\nno colon\r\n\r\n");
    cr_assert(strstr(reply, "400 Bad Request"), "%s", reply);
    free(reply);

    kill(server.pid, SIGTERM);
    server = child_wait(server);
    cr_assert(server.signal == SIGTERM && !*server.err, "%s", server.summary);
    child_free(&server);
    child_free(&load);
    free(url);
}
