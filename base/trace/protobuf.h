/* A protocol buffer encoder. The caller ensures that the buffer has capacity. Async-signal-safe. */
#pragma once

#include <string.h>

#include "base/common.h"

enum proto_wire_type { PROTO_VARINT = 0, PROTO_BYTES = 2 };

struct proto {
    uint8_t *cursor;
};

static inline void proto_write_varint(struct proto *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *out->cursor++ = (uint8_t)(value | 0x80);
    *out->cursor++ = (uint8_t)value;
}

static inline void proto_write_number(struct proto *out, unsigned field, uint64_t value) {
    proto_write_varint(out, field << 3 | PROTO_VARINT);
    proto_write_varint(out, value);
}

static inline void proto_write_string(struct proto *out, unsigned field, const char *text,
                                      size_t max_length) {
    size_t length = strnlen(text, max_length);
    proto_write_varint(out, field << 3 | PROTO_BYTES);
    proto_write_varint(out, length);
    out->cursor = mempcpy(out->cursor, text, length);
}

/* A length under 16 KiB in exactly two bytes, which the format allows. */
#define PROTO_LENGTH(length) (uint8_t)((length) | 0x80), (uint8_t)((length) >> 7)

/* Delimit a message or a packed list of under 16 KiB. Pass the result to proto_end_message. */
static inline uint8_t *proto_begin_message(struct proto *out, unsigned field) {
    proto_write_varint(out, field << 3 | PROTO_BYTES);
    return out->cursor += 2;
}

static inline void proto_end_message(const struct proto *out, uint8_t *start) {
    memcpy(start - 2, (uint8_t[]){PROTO_LENGTH(out->cursor - start)}, 2);
}
