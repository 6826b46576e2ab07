/* A FILE is malloc memory. The buffers or result variables that it points at are roots until
 * it is closed. The key of each entry is the stream. */
#include <dusk/lifetime.h>
#include <stdio.h>
#include <wchar.h>

#include "compat/libc/versioned.h"
#include "gc/roots/libc_roots.h"

enum stream_pointer : uint8_t { STREAM_BUFFER, STREAM_TARGET, STREAM_SIZE, STREAM_POINTER_COUNT };

static struct libc_root_class classes[STREAM_POINTER_COUNT];

/* Returns `stream`, which may be null. */
static FILE *pin_for_stream(FILE *stream, enum stream_pointer role, const void *pointer) {
    if (stream && libc_roots_is_collected(pointer))
        libc_roots_pin(&classes[role], (uintptr_t)stream, (uintptr_t)pointer);
    return stream;
}

VERSIONED_WRAPPER("GLIBC_2.22", FILE *, fmemopen, void *buffer, size_t size, const char *mode) {
    return pin_for_stream(ORIGINAL(fmemopen)(buffer, size, mode), STREAM_TARGET, buffer);
}

static FILE *pin_result_variables(FILE *stream, const void *text, const size_t *size) {
    return pin_for_stream(pin_for_stream(stream, STREAM_TARGET, text), STREAM_SIZE, size);
}

WRAPPER(FILE *, open_memstream, char **text, size_t *size) {
    return pin_result_variables(ORIGINAL(open_memstream)(text, size), (void *)text, size);
}

WRAPPER(FILE *, open_wmemstream, wchar_t **text, size_t *size) {
    return pin_result_variables(ORIGINAL(open_wmemstream)(text, size), (void *)text, size);
}

/* Call it after libc has flushed the previous buffer. Given no new one, libc may keep using that.
 */
static void replace_buffer(FILE *stream, const char *buffer) {
    if (buffer) {
        libc_roots_remove(&classes[STREAM_BUFFER], (uintptr_t)stream);
        pin_for_stream(stream, STREAM_BUFFER, buffer);
    }
}

WRAPPER(int, setvbuf, FILE *restrict stream, char *restrict buffer, int mode, size_t size) {
    int result = ORIGINAL(setvbuf)(stream, buffer, mode, size);
    if (result == 0)
        replace_buffer(stream, buffer);
    return result;
}

WRAPPER(void, setbuffer, FILE *restrict stream, char *restrict buffer, size_t size) {
    ORIGINAL(setbuffer)(stream, buffer, size);
    replace_buffer(stream, buffer);
}

/* NOLINTBEGIN(bugprone-unsafe-functions,cert-msc24-c,cert-msc33-c): the program's call. */
WRAPPER(void, setbuf, FILE *restrict stream, char *restrict buffer) {
    ORIGINAL(setbuf)(stream, buffer);
    replace_buffer(stream, buffer);
}
/* NOLINTEND(bugprone-unsafe-functions,cert-msc24-c,cert-msc33-c) */

/* Once the stream is closed, another thread may open one at the same address. So the pointers move
 * to this frame first, which keeps them alive while libc flushes. */
static NOINLINE int unpin_and_close(FILE *stream, int (*close_stream)(FILE *stream)) {
    volatile uintptr_t pointers[STREAM_POINTER_COUNT];
    for (size_t role = 0; role < STREAM_POINTER_COUNT; role++)
        pointers[role] = libc_roots_remove(&classes[role], (uintptr_t)stream);
    int result = close_stream(stream);
    dusk_keep_alive((const void *)pointers);
    return result;
}

static bool has_pinned_streams(void) {
    return libc_roots_has_entries(&classes[STREAM_BUFFER]) ||
           libc_roots_has_entries(&classes[STREAM_TARGET]) ||
           libc_roots_has_entries(&classes[STREAM_SIZE]);
}

WRAPPER(int, fclose, FILE *stream) {
    return has_pinned_streams() ? unpin_and_close(stream, ORIGINAL(fclose))
                                : ORIGINAL(fclose)(stream);
}

WRAPPER(int, pclose, FILE *stream) {
    return unpin_and_close(stream, ORIGINAL(pclose));
}
