/* A trace is a sequence of Perfetto packets, each preceded by a tag and its length. A track's
 * uuid encodes its pid, tid and kind. Except on goroutine tracks, a slice's end packet directly
 * follows its begin packet. */
#include "cli/formats/trace_reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/allocation.h"
#include "perfetto.pb-c.h"

/* The first packet without its last byte, which is the format version. */
static const char magic[TRACE_HEADER_SIZE] = "\x0a\x13\xe2\x03\x10\x08\x01\x12\x0c"
                                             "dusk trace ";

constexpr int PACKET_TAG = 0x0a;
constexpr size_t MAX_PACKET_SIZE = 1 << 20;
enum { TYPE_BEGIN = 1, TYPE_END, TYPE_INSTANT, TYPE_COUNTER };

/* A bump allocator for protobuf-c, which allocates several blocks per packet with one lifetime. */
struct arena {
    alignas(8) char memory[2 * MAX_PACKET_SIZE];
    size_t used_bytes;
};

struct reader {
    FILE *stream;
    size_t offset;
    void (*callback)(const struct trace_record *, void *);
    void *context;
    struct trace_record open_slice; /* the previous packet, if it began a slice */
    uint8_t bytes[MAX_PACKET_SIZE];
    struct arena
        arenas[2]; /* used alternately, so that a packet stays valid while the next is decoded */
};

static void *arena_alloc(void *pointer, size_t size) {
    struct arena *arena = pointer;
    size_t start = (arena->used_bytes + 7) & ~(size_t)7;
    if (size > sizeof arena->memory - start)
        return nullptr;
    arena->used_bytes = start + size;
    return arena->memory + start;
}

static void arena_ignore_free(void *, void *) {
}

double trace_get_annotation(const struct trace_record *event, const char *name) {
    for (size_t i = 0; event->track_event && i < event->track_event->n_debug_annotations; i++) {
        const Perfetto__DebugAnnotation *annotation = event->track_event->debug_annotations[i];
        if (annotation->name && strcmp(annotation->name, name) == 0)
            return (double)annotation->uint_value;
    }
    return 0;
}

bool trace_has_signature(const char *header, size_t size) {
    return size >= TRACE_HEADER_SIZE && memcmp(header, magic, TRACE_HEADER_SIZE - 1) == 0;
}

static const Perfetto__TracePacket *read_packet(struct reader *reader, struct arena *arena) {
    if (getc_unlocked(reader->stream) != PACKET_TAG)
        return nullptr;
    size_t length = 0, varint_size = 0;
    for (int byte = 0x80; byte >= 0x80; varint_size++) {
        byte = getc_unlocked(reader->stream);
        if (byte == EOF || varint_size == 9)
            return nullptr;
        length |= (size_t)(byte & 0x7f) << (7 * varint_size);
    }
    if (length > MAX_PACKET_SIZE ||
        fread_unlocked(reader->bytes, 1, length, reader->stream) < length)
        return nullptr;
    arena->used_bytes = 0;
    ProtobufCAllocator allocator = {arena_alloc, arena_ignore_free, arena};
    const Perfetto__TracePacket *packet =
        perfetto__trace_packet__unpack(&allocator, length, reader->bytes);
    reader->offset += packet ? 1 + varint_size + length : 0;
    return packet;
}

static struct trace_record make_track_record(uint64_t track, const char *name) {
    return (struct trace_record){.track = track & 0xff,
                                 .pid = (uint32_t)(track >> 32),
                                 .tid = (uint32_t)track >> 8,
                                 .name = name ?: ""};
}

static void visit_event(struct reader *reader, const Perfetto__TrackEvent *track_event, double time,
                        const struct trace_record *open_slice) {
    struct trace_record event = make_track_record(track_event->track_uuid, track_event->name);
    event.type = track_event->type == TYPE_COUNTER ? TRACE_RECORD_COUNTER : TRACE_RECORD_INSTANT;
    event.start = event.end = time;
    event.value = (double)track_event->counter_value;
    event.track_event = track_event;
    if (track_event->type == TYPE_BEGIN && event.track != TRACK_GOROUTINES) {
        reader->open_slice = event;
        return;
    }
    if (track_event->type == TYPE_END && open_slice->track_event &&
        open_slice->track_event->track_uuid == track_event->track_uuid &&
        time >= open_slice->start) {
        event = *open_slice;
        event.type = TRACE_RECORD_SLICE;
        event.end = time;
    }
    reader->callback(&event, reader->context);
}

static void visit_packet(struct reader *reader, const Perfetto__TracePacket *packet) {
    const Perfetto__TrackDescriptor *track = packet->track_descriptor;
    struct trace_record open_slice = reader->open_slice;
    reader->open_slice.track_event = nullptr;
    if (packet->track_event) {
        visit_event(reader, packet->track_event, (double)packet->timestamp, &open_slice);
    } else if (track && track->process) {
        struct trace_record event = make_track_record(track->uuid, track->process->process_name);
        event.type = TRACE_RECORD_PROCESS;
        reader->callback(&event, reader->context);
    }
}

bool trace_visit(const char *header, FILE *stream,
                 void (*callback)(const struct trace_record *, void *context), void *context,
                 char error[TRACE_ERROR_SIZE]) {
    if (!trace_has_signature(header, TRACE_HEADER_SIZE) || header[TRACE_HEADER_SIZE - 1] != '1') {
        snprintf(error, TRACE_ERROR_SIZE, "this dusk reads only traces of version 1");
        return false;
    }
    struct reader *reader = check_allocation(malloc(sizeof *reader));
    reader->stream = stream;
    reader->offset = TRACE_HEADER_SIZE;
    reader->callback = callback;
    reader->context = context;
    reader->open_slice = (struct trace_record){0};
    const Perfetto__TracePacket *packet;
    for (bool arena_index = false; (packet = read_packet(reader, &reader->arenas[arena_index]));
         arena_index = !arena_index)
        visit_packet(reader, packet);
    if (ferror(stream))
        snprintf(error, TRACE_ERROR_SIZE, "%s", strerror(errno));
    else if (!feof(stream))
        snprintf(error, TRACE_ERROR_SIZE, "the trace is damaged at byte %zu", reader->offset);
    free(reader);
    return feof(stream);
}
