/* Files. An unreachable one is closed by its finalizer. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "primitive.h"
#include "print.h"

/* Roughly stdio's memory for an open file. Reporting it makes cycles start earlier. */
constexpr size_t STREAM_BYTES = BUFSIZ;

struct port {
    enum kind kind;
    dusk_mutex lock; /* guards `stream` */
    FILE *stream;    /* nullptr once it is closed */
};
DUSK_TYPE(port_type, struct port);

/* Returns 0 or an errno. */
static int close_port(struct port *port) {
    dusk_mutex_lock(&port->lock);
    FILE *stream = port->stream;
    port->stream = nullptr;
    dusk_mutex_unlock(&port->lock);
    if (!stream)
        return 0;
    dusk_remove_external(STREAM_BYTES);
    return fclose(stream) ? errno : 0;
}

static void finalize_port(void *port, void *) {
    int error = close_port(port);
    if (error)
        fprintf(stderr, "scheme: cannot close a dropped file: %s\n", strerror(error));
}

static value open_port(const struct frame *call, const char *mode) {
    const struct string *path = get_object_argument(call, 1, STRING);
    if (strlen(path->bytes) != path->length)
        raise_argument_error(call, 1, "a path with no NUL");
    struct port *port = DUSK_NEW(port_type);
    port->kind = PORT;
    port->stream = fopen(path->bytes, mode);
    if (!port->stream && (errno == EMFILE || errno == ENFILE)) {
        dusk_collect(); /* dropped files may be holding the descriptors */
        dusk_run_finalizers();
        port->stream = fopen(path->bytes, mode);
    }
    if (!port->stream)
        raise_error(call->line, "cannot open %.150s: %s", path->bytes, strerror(errno));
    dusk_add_external(STREAM_BYTES);
    dusk_set_finalizer(port, finalize_port, nullptr);
    return (value)port;
}

static value open_input(struct frame *call) {
    return open_port(call, "re");
}

static value open_output(struct frame *call) {
    return open_port(call, "we");
}

static value close_file(struct frame *call) {
    int error = close_port(get_object_argument(call, 1, PORT));
    if (error)
        raise_call_error(call, strerror(error));
    return UNSPECIFIED;
}

/* The file at this argument, or the standard one if the call has none. Unlocking it afterwards uses
 * the port, and so keeps the finalizer from closing a stream that is in use. */
static struct port *lock_port(const struct frame *call, size_t index, FILE *standard) {
    static struct port standard_ports[2];
    bool has_argument = index < call->count;
    struct port *port =
        has_argument ? get_object_argument(call, index, PORT) : &standard_ports[standard == stdout];
    dusk_mutex_lock(&port->lock);
    if (!has_argument)
        port->stream = standard;
    if (!port->stream) {
        dusk_mutex_unlock(&port->lock);
        raise_call_error(call, "the file is closed");
    }
    return port;
}

static value write_bytes(const struct frame *call, size_t index, const char *bytes, size_t length) {
    struct port *port = lock_port(call, index, stdout);
    int error = fwrite(bytes, 1, length, port->stream) < length ? errno : 0;
    dusk_mutex_unlock(&port->lock);
    if (error)
        raise_call_error(call, strerror(error));
    return UNSPECIFIED;
}

static value write_value(const struct frame *call, bool quoted) {
    struct text text = {};
    print_value(call->line, &text, call->slots[1], quoted);
    return write_bytes(call, 2, text.bytes, text.length);
}

static value display_value(struct frame *call) {
    return write_value(call, false);
}

static value write_quoted(struct frame *call) {
    return write_value(call, true);
}

static value write_newline(struct frame *call) {
    return write_bytes(call, 1, "\n", 1);
}

static value read_line(struct frame *call) {
    struct port *port = lock_port(call, 1, stdin);
    char *line = nullptr;
    size_t size = 0;
    ssize_t length = getline(&line, &size, port->stream);
    int error = length < 0 && !feof(port->stream) ? errno : 0;
    dusk_mutex_unlock(&port->lock);
    DUSK_DEFER(free, line);
    if (error)
        raise_call_error(call, strerror(error));
    /* NOLINTBEGIN(clang-analyzer-unix.Malloc): DUSK_DEFER frees `line`. */
    if (length < 0)
        return END_OF_FILE;
    length -= line[length - 1] == '\n';
    length -= length && line[length - 1] == '\r';
    return string_create(line, length);
    /* NOLINTEND(clang-analyzer-unix.Malloc) */
}

const struct primitive file_primitives[] = {
    PRIMITIVE_ENTRY("open-input-file", open_input, 1, 1),
    PRIMITIVE_ENTRY("open-output-file", open_output, 1, 1),
    PRIMITIVE_ENTRY("close-port", close_file, 1, 1),
    PRIMITIVE_ENTRY("read-line", read_line, 0, 1),
    PRIMITIVE_ENTRY("display", display_value, 1, 2),
    PRIMITIVE_ENTRY("write", write_quoted, 1, 2),
    PRIMITIVE_ENTRY("newline", write_newline, 0, 1),
    END_OF_PRIMITIVES,
};
