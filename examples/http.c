/* Each GET is parsed into collected objects, and the response gives its path and its number of
 * headers. Nothing is freed explicitly. */
#include "http.h"

#include <dusk.h>
#include <err.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

constexpr int64_t IDLE_TIMEOUT_NS = 60 * DUSK_SECOND;
constexpr size_t MAX_HEAD_BYTES = 4096;

struct header {
    DUSK_PTR(struct header) next;
    DUSK_PTR(char) name;
    DUSK_PTR(char) value;
};
DUSK_TYPE(header_type, struct header, next, name, value);

struct request {
    DUSK_PTR(char) path;
    DUSK_PTR(struct header) headers;
    int header_count;
};
DUSK_TYPE(request_type, struct request, path, headers);

static char *copy_text(const char *start, const char *end) {
    return memcpy(dusk_new_bytes((size_t)(end - start) + 1), start, (size_t)(end - start));
}

static const char *find_character(const char *start, const char *end, char character) {
    return memchr(start, character, (size_t)(end - start));
}

/* Each line up to `end` ends in a line feed. Returns nullptr unless it is a valid GET. */
static struct request *parse_request(const char *line, const char *end) {
    const char *line_end = find_character(line, end, '\n');
    const char *path_end =
        strncmp(line, "GET ", 4) == 0 ? find_character(line + 4, line_end, ' ') : nullptr;
    if (!path_end)
        return nullptr;
    struct request *request = DUSK_NEW(request_type);
    DUSK_SET(request, path, copy_text(line + 4, path_end));
    for (line = line_end + 1; line < end; line = line_end + 1) {
        line_end = find_character(line, end, '\n');
        const char *colon = find_character(line, line_end, ':');
        if (!colon || line_end[-1] != '\r')
            return nullptr;
        struct header *header = DUSK_NEW(header_type);
        DUSK_SET(header, name, copy_text(line, colon));
        DUSK_SET(header, value, copy_text(colon + 1 + strspn(colon + 1, " \t"), line_end - 1));
        DUSK_SET(header, next, request->headers);
        DUSK_SET(request, headers, header);
        request->header_count++;
    }
    return request;
}

static bool requests_close(const struct request *request) {
    for (const struct header *header = request->headers; header; header = header->next)
        if (strcasecmp(header->name, "Connection") == 0)
            return strcasecmp(header->value, "close") == 0;
    return false;
}

static char *append_number(char *end, size_t number) {
    if (number >= 10)
        end = append_number(end, number / 10);
    *end = (char)('0' + number % 10);
    return end + 1;
}

/* Returns whether the connection stays open. */
static bool send_response(int connection, const struct request *request, int64_t deadline) {
    static const char bad_request[] = "HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n";
    static const char response_prefix[] = "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n"
                                          "X-Content-Type-Options: nosniff\r\nContent-Length: ";
    if (!request) {
        dusk_write(connection, bad_request, strlen(bad_request), deadline);
        return false;
    }
    char *body = dusk_new_bytes(strlen(request->path) + 32);
    char *end = stpcpy(stpcpy(body, request->path), " came with ");
    end = stpcpy(append_number(end, (size_t)request->header_count), " headers\n");
    size_t length = (size_t)(end - body);
    char *response = dusk_new_bytes(sizeof response_prefix + 16 + length);
    end =
        stpcpy(stpcpy(append_number(stpcpy(response, response_prefix), length), "\r\n\r\n"), body);
    return dusk_write(connection, response, (size_t)(end - response), deadline) == end - response &&
           !requests_close(request);
}

static void serve_connection(void *argument) {
    int connection = *(int *)argument;
    char *buffer = dusk_new_bytes(MAX_HEAD_BYTES);
    setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    for (size_t buffered_bytes = 0;;) {
        int64_t deadline = dusk_after(IDLE_TIMEOUT_NS);
        const char *blank_line = nullptr;
        ssize_t read_bytes = 1;
        while (!(blank_line = memmem(buffer, buffered_bytes, "\r\n\r\n", 4)) &&
               buffered_bytes < MAX_HEAD_BYTES &&
               (read_bytes = dusk_read(connection, buffer + buffered_bytes,
                                       MAX_HEAD_BYTES - buffered_bytes, deadline)) > 0)
            buffered_bytes += (size_t)read_bytes;
        if (read_bytes <= 0 ||
            !send_response(connection, blank_line ? parse_request(buffer, blank_line + 2) : nullptr,
                           deadline))
            break;
        buffered_bytes -= (size_t)(blank_line + 4 - buffer);
        memmove(buffer, blank_line + 4, buffered_bytes);
    }
    dusk_close(connection);
}

static void accept_connections(void *listener) {
    for (;;) {
        int connection = dusk_accept(*(int *)listener, nullptr, nullptr, DUSK_NEVER);
        if (connection >= 0) {
            dusk_go_copy(serve_connection, &connection);
        } else {
            warn("accept");
            dusk_sleep(100 * DUSK_MILLISECOND);
        }
    }
}

int http_start(int port) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return -1;
    if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(listener, (struct sockaddr *)&address, length) != 0 ||
        listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &length) != 0) {
        dusk_close(listener);
        return -1;
    }
    dusk_go_copy(accept_connections, &listener);
    return ntohs(address.sin_port);
}
