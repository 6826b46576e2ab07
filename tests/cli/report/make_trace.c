/* make_trace CYCLES [NAME] prints a trace with known metrics. Each cycle lasts 10 ms and has ten
 * events, six of which are slices of two packets. The cycles are written in reverse order. */
#include <stdio.h>
#include <stdlib.h>

#include "base/common.h"
#include "base/trace/trace_track.h"
#include "perfetto.pb-c.h"

constexpr int PID = 77;
constexpr int BEGIN = 1;
constexpr int END = 2;
constexpr int COUNTER = 4;

static void write_packet(Perfetto__TracePacket *packet) {
    uint8_t bytes[128] = {0x0a};
    if (perfetto__trace_packet__get_packed_size(packet) > sizeof bytes - 2)
        abort();
    bytes[1] = (uint8_t)perfetto__trace_packet__pack(packet, bytes + 2);
    fwrite_unlocked(bytes, 1, bytes[1] + 2, stdout);
}

static void write_track(uint64_t uuid, char *name, Perfetto__ProcessDescriptor *process) {
    Perfetto__TrackDescriptor track = PERFETTO__TRACK_DESCRIPTOR__INIT;
    track.has_uuid = true;
    track.uuid = uuid;
    track.name = name;
    track.process = process;
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    packet.track_descriptor = &track;
    write_packet(&packet);
}

static Perfetto__TrackEvent make_event(enum trace_track kind, unsigned thread, unsigned type) {
    Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;
    event.has_type = event.has_track_uuid = true;
    event.type = type;
    event.track_uuid = (uint64_t)PID << 32 | thread << 8 | kind;
    return event;
}

static void write_event(Perfetto__TrackEvent *event, uint64_t time) {
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    packet.has_timestamp = packet.has_trusted_packet_sequence_id = true;
    packet.timestamp = 86400 * SECOND + time;
    packet.trusted_packet_sequence_id = 1;
    packet.track_event = event;
    write_packet(&packet);
}

static void write_counter(enum trace_track kind, uint64_t time, size_t value) {
    Perfetto__TrackEvent event = make_event(kind, 0, COUNTER);
    event.has_counter_value = true;
    event.counter_value = (int64_t)value;
    write_event(&event, time);
}

static void write_slice(enum trace_track kind, unsigned thread, char *name, uint64_t start,
                        uint64_t length) {
    static Perfetto__DebugAnnotation live = PERFETTO__DEBUG_ANNOTATION__INIT;
    live.name = "live";
    live.has_uint_value = true;
    live.uint_value = 8 * MIB;
    Perfetto__TrackEvent begin = make_event(kind, thread, BEGIN),
                         end = make_event(kind, thread, END);
    begin.name = name;
    begin.n_debug_annotations = kind == TRACK_CYCLES;
    begin.debug_annotations = (Perfetto__DebugAnnotation *[]){&live};
    write_event(&begin, start);
    write_event(&end, start + length);
}

/* With is_outlier, the cycle has a longer pause and a larger heap. */
static void write_cycle(uint64_t start, bool is_outlier) {
    write_counter(TRACK_GOAL, start, 20 * MIB);
    write_counter(TRACK_HEAP, start, 12 * MIB);
    write_slice(TRACK_PAUSES, 0, "pause", start, is_outlier ? MILLISECOND : 20 * MICROSECOND);
    write_slice(TRACK_THREAD, 1, "assist", start + MILLISECOND, 500 * MICROSECOND);
    write_slice(TRACK_THREAD, 2, "sweep", start + MILLISECOND, 50 * MICROSECOND);
    write_slice(TRACK_THREAD, 3, "background mark", start + MILLISECOND, 3 * MILLISECOND);
    write_slice(TRACK_PAUSES, 0, "pause", start + 5 * MILLISECOND, 10 * MICROSECOND);
    write_slice(TRACK_CYCLES, 0, "cycle", start, 6 * MILLISECOND);
    write_counter(TRACK_HEAP, start + 6 * MILLISECOND, (is_outlier ? 50 : 16) * MIB);
    write_counter(TRACK_HEAP, start + 10 * MILLISECOND, 12 * MIB);
}

int main(int argc, char **argv) {
    uint64_t cycles = argc > 1 ? strtoull(argv[1], nullptr, 10) : 1;
    write_track(1, "dusk trace 1", nullptr);
    for (uint64_t cycle = cycles; cycle-- > 0;)
        write_cycle(cycle * 10 * MILLISECOND, cycle == cycles / 2);
    Perfetto__ProcessDescriptor process = PERFETTO__PROCESS_DESCRIPTOR__INIT;
    process.process_name = argc > 2 ? argv[2] : "server";
    write_track((uint64_t)PID << 32, nullptr, &process);
    return fflush(stdout) != 0;
}
