#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/un.h>

#include "runtime/tasks.h"

enum { CLIENT_COUNT = 40, BULK_BYTES = 3 << 20 };

static int descriptors[2];
static struct sockaddr_in address;

static int create_bound_socket(void) {
    socklen_t length = sizeof address;
    address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int bound = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(bound >= 0 && bind(bound, (struct sockaddr *)&address, length) == 0);
    REQUIRE(getsockname(bound, (struct sockaddr *)&address, &length) == 0);
    return bound;
}

static void echo_connection(void *connection) {
    char buffer[64];
    for (ssize_t received; (received = dusk_read((int)NUMBER(connection), buffer, 64, DUSK_NEVER));)
        REQUIRE(dusk_write((int)NUMBER(connection), buffer, (size_t)received, DUSK_NEVER) ==
                received);
    close((int)NUMBER(connection));
}

static void run_client(void *index) {
    int client = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(dusk_connect(client, (struct sockaddr *)&address, sizeof address, DUSK_NEVER) == 0);
    for (int i = 0; i < 100; i++) {
        char sent = (char)(i + NUMBER(index));
        char received = 0;
        REQUIRE(dusk_write(client, &sent, 1, DUSK_NEVER) == 1);
        REQUIRE(dusk_read(client, &received, 1, dusk_after(600 * DUSK_SECOND)) == 1 &&
                received == sent);
    }
    dusk_close(client);
}

CASE(clients_and_servers_share_few_threads, .options = "sysmon=0") {
    int listener = create_bound_socket();
    REQUIRE(listen(listener, CLIENT_COUNT) == 0);
    REQUIRE(dusk_accept(listener, nullptr, nullptr, dusk_after(1000)) == -1 && errno == ETIMEDOUT);
    for (int round = 0; round < 2; round++) {
        task_start_many(run_client, CLIENT_COUNT);
        for (int i = 0; i < CLIENT_COUNT; i++) {
            int connection = dusk_accept(listener, nullptr, nullptr, DUSK_NEVER);
            REQUIRE(connection >= 0 && fcntl(connection, F_GETFD) == FD_CLOEXEC);
            task_start(echo_connection, ARGUMENT(connection));
        }
        task_wait_all();
    }
}

GO_CASE(a_refused_connection_sets_econnrefused) {
    create_bound_socket();
    int client = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(dusk_connect(client, (struct sockaddr *)&address, sizeof address, DUSK_NEVER) == -1);
    REQUIRE(errno == ECONNREFUSED);
}

GO_CASE(a_local_connection_waits_while_the_backlog_is_full) {
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    socklen_t length = sizeof name;
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    REQUIRE(listener >= 0 && bind(listener, (struct sockaddr *)&name, sizeof name.sun_family) == 0);
    REQUIRE(listen(listener, 0) == 0 && !getsockname(listener, (struct sockaddr *)&name, &length));
    while (!dusk_connect(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)&name, length,
                         dusk_after(3 * DUSK_MILLISECOND)))
        continue;
    REQUIRE(errno == ETIMEDOUT);
}

static void write_bulk(void *descriptor) {
    uint8_t *bytes = malloc(BULK_BYTES);
    REQUIRE(bytes);
    for (size_t i = 0; i < BULK_BYTES; i++)
        bytes[i] = (uint8_t)(i % 251);
    REQUIRE(dusk_write((int)NUMBER(descriptor), bytes, BULK_BYTES, DUSK_NEVER) == BULK_BYTES);
    free(bytes);
}

static void read_bulk(void *descriptor) {
    uint8_t bytes[5000];
    for (size_t done = 0; done < BULK_BYTES;) {
        ssize_t received = dusk_read((int)NUMBER(descriptor), bytes, sizeof bytes, DUSK_NEVER);
        REQUIRE(received > 0);
        for (ssize_t i = 0; i < received; i++)
            REQUIRE(bytes[i] == done++ % 251);
    }
}

CASE(a_socket_is_read_and_written_at_once, .options = "sysmon=0") {
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, descriptors) == 0);
    for (int i = 0; i < 4; i++)
        task_start(i < 2 ? read_bulk : write_bulk, ARGUMENT(descriptors[i % 2]));
    task_wait_all();
}

CASE(blocking_pipes_and_files_work_and_keep_their_flags, .options = "sysmon=0") {
    REQUIRE(pipe(descriptors) == 0);
    task_start(write_bulk, ARGUMENT(descriptors[1]));
    task_start(read_bulk, ARGUMENT(descriptors[0]));
    task_wait_all();
    REQUIRE(!((fcntl(descriptors[0], F_GETFL) | fcntl(descriptors[1], F_GETFL)) & O_NONBLOCK));
    FILE *stream = tmpfile();
    REQUIRE(stream);
    int file = fileno(stream);
    write_bulk(ARGUMENT(file));
    lseek(file, 0, SEEK_SET);
    read_bulk(ARGUMENT(file));
    REQUIRE(dusk_wait_fd(file, DUSK_READABLE, DUSK_NEVER) == DUSK_READABLE);
    fclose(stream);
}

GO_CASE(failures_set_errno) {
    static char bytes[BULK_BYTES];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, descriptors) == 0);
    REQUIRE(dusk_read(descriptors[0], bytes, 1, 0) == -1 && errno == ETIMEDOUT);
    REQUIRE(dusk_read(descriptors[0], bytes, 0, DUSK_NEVER) == 0);
    ssize_t written = dusk_write(descriptors[0], bytes, BULK_BYTES, dusk_after(DUSK_MILLISECOND));
    REQUIRE(written > 0 && written < BULK_BYTES && errno == ETIMEDOUT);
    REQUIRE(dusk_read(descriptors[1], bytes, 1, 0) == 1);
    close(descriptors[1]);
    REQUIRE(dusk_write(descriptors[0], bytes, 1, DUSK_NEVER) == -1 && errno != ETIMEDOUT);
    REQUIRE(dusk_write(descriptors[0], bytes, 1, DUSK_NEVER) == -1 && errno == EPIPE);
    REQUIRE(dusk_read(-1, bytes, 1, DUSK_NEVER) == -1 && errno == EBADF);
    REQUIRE(dusk_wait_fd(descriptors[1], DUSK_READABLE, DUSK_NEVER) == -1 && errno == EBADF);
    REQUIRE(dusk_wait_fd(-1, DUSK_READABLE, DUSK_NEVER) == -1 && errno == EBADF);
    REQUIRE(dusk_wait_fd(descriptors[0], 0, DUSK_NEVER) == -1 && errno == EINVAL);
    REQUIRE(pipe(descriptors) == 0 && dusk_read(descriptors[1], bytes, 1, DUSK_NEVER) == -1 &&
            errno == EBADF);
}

static void wait_until_readable(void *) {
    REQUIRE(dusk_wait_fd(descriptors[0], DUSK_READABLE, DUSK_NEVER) == DUSK_READABLE);
}

CASE(a_ready_descriptor_wakes_every_waiter) {
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, descriptors) == 0);
    task_start_many(wait_until_readable, 5);
    wait_for_dump_lines("waiting for a descriptor", 5);
    REQUIRE(dusk_wait_fd(descriptors[0], DUSK_READABLE | DUSK_WRITABLE, DUSK_NEVER) ==
            DUSK_WRITABLE);
    REQUIRE(write(descriptors[1], "x", 1) == 1);
    task_wait_all();
}

static void read_and_fail(void *) {
    char byte = 0;
    REQUIRE(dusk_read(descriptors[0], &byte, 1, DUSK_NEVER) == -1 && errno == EBADF);
}

/* With one processor, the caller runs again only once the reader has parked. */
static void start_reader(void) {
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, descriptors) == 0);
    task_start(read_and_fail, nullptr);
    wait_for_dump_lines("waiting for a descriptor", 1);
}

static void reuse_number(void) {
    int new_ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, new_ends) == 0 &&
            dup2(new_ends[0], descriptors[0]) == descriptors[0]);
    descriptors[1] = new_ends[1];
}

GO_CASE(dusk_close_fails_the_waiters, .options = "GOMAXPROCS=1,sysmon=0") {
    start_reader();
    REQUIRE(dusk_close(descriptors[0]) == 0);
    task_wait_all();

    start_reader();
    REQUIRE(write(descriptors[1], "x", 1) == 1 && dusk_close(descriptors[0]) == 0);
    reuse_number();
    REQUIRE(write(descriptors[1], "y", 1) == 1);
    task_wait_all();
}

GO_CASE(libc_close_or_a_reused_number_fails_the_waiters, .options = "GOMAXPROCS=1") {
    start_reader();
    close(descriptors[0]);
    task_wait_all();

    start_reader();
    reuse_number();
    REQUIRE(write(descriptors[1], "y", 1) == 1);
    task_wait_all();
}

static void write_after_sleep(void *) {
    dusk_sleep(DUSK_MILLISECOND);
    REQUIRE(write(descriptors[1], "y", 1) == 1);
}

GO_CASE(a_new_waiter_on_a_reused_number_is_served, .options = "GOMAXPROCS=1,sysmon=0") {
    char byte = 0;
    start_reader();
    reuse_number();
    task_start(write_after_sleep, nullptr);
    REQUIRE(dusk_read(descriptors[0], &byte, 1, DUSK_NEVER) == 1 && byte == 'y');
    task_wait_all();
}

GO_CASE(an_event_of_a_replaced_file_fails_the_waiter, .options = "GOMAXPROCS=1") {
    start_reader();
    int old_peer = descriptors[1];
    REQUIRE(dup(descriptors[0]) >= 0);
    reuse_number();
    REQUIRE(write(descriptors[1], "y", 1) == 1 && write(old_peer, "x", 1) == 1);
    task_wait_all();
}
