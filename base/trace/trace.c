#include "base/trace/trace.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/fork.h"
#include "base/trace/protobuf.h"
#include "base/trace/trace_file.h"

/* Perfetto's field numbers and values, by message. */
enum { TRACE_PACKET = 1 };
enum { PACKET_TIME = 8, PACKET_SEQUENCE = 10, PACKET_EVENT = 11, PACKET_TRACK = 60 };
enum { EVENT_ANNOTATION = 4, EVENT_TYPE = 9, EVENT_TRACK = 11, EVENT_NAME = 23, EVENT_VALUE = 30 };
enum event_type { TYPE_BEGIN = 1, TYPE_END, TYPE_INSTANT, TYPE_COUNTER };
enum { ANNOTATION_NUMBER = 3, ANNOTATION_TEXT = 6, ANNOTATION_NAME = 10 };
enum {
    DESCRIPTOR_ID = 1,
    DESCRIPTOR_NAME,
    DESCRIPTOR_PROCESS,
    DESCRIPTOR_THREAD,
    DESCRIPTOR_PARENT,
    DESCRIPTOR_COUNTER = 8
};
enum { TASK_PROCESS = 1, TASK_THREAD, TASK_THREAD_NAME = 5, TASK_PROCESS_NAME };
enum { COUNTER_UNIT = 3, UNIT_BYTES = 3 };

constexpr size_t MAX_NAME_LENGTH = 31;

static const char *const track_names[TRACK_COUNT] = {
    [TRACK_GOROUTINES] = "goroutines",
    [TRACK_CYCLES] = "cycles",
    [TRACK_PAUSES] = "pauses",
    [TRACK_HEAP] = "heap",
    [TRACK_GOAL] = "goal",
    [TRACK_PAGES] = "pages in use",
};

struct event {
    enum event_type type;
    uint64_t time_ns;
    const char *name;
    const struct trace_annotation *annotations;
    const char *end_reason;
    size_t value;
};

/* The path of the file that has the process's track descriptors. Atomic. */
static const char *process_descriptor_path;

static THREAD_LOCAL struct identity {
    pid_t process, thread;
    const char *descriptor_paths[TRACK_GOROUTINES + 1];
} self;

/* Points to true, in a page that the kernel zeroes in a child. nullptr until the first event. */
static volatile bool *is_same_process;

static bool is_per_thread(enum trace_track track) {
    return track == TRACK_THREAD || track == TRACK_GOROUTINES;
}

static uint64_t get_track_id(enum trace_track track) {
    return (uint64_t)self.process << 32 | (is_per_thread(track) ? (uint64_t)self.thread << 8 : 0) |
           track;
}

static void write_annotation(struct proto *out, const char *name, const char *text,
                             uint64_t number) {
    uint8_t *annotation = proto_begin_message(out, EVENT_ANNOTATION);
    proto_write_string(out, ANNOTATION_NAME, name, MAX_NAME_LENGTH);
    if (text)
        proto_write_string(out, ANNOTATION_TEXT, text, MAX_NAME_LENGTH);
    else
        proto_write_number(out, ANNOTATION_NUMBER, number);
    proto_end_message(out, annotation);
}

static void write_event(struct proto *out, enum trace_track track, const struct event *event) {
    uint8_t *packet = proto_begin_message(out, TRACE_PACKET);
    proto_write_number(out, PACKET_TIME, event->time_ns);
    proto_write_number(out, PACKET_SEQUENCE, 1);
    uint8_t *body = proto_begin_message(out, PACKET_EVENT);
    proto_write_number(out, EVENT_TYPE, event->type);
    proto_write_number(out, EVENT_TRACK, get_track_id(track));
    if (event->name)
        proto_write_string(out, EVENT_NAME, event->name, MAX_NAME_LENGTH);
    if (event->type == TYPE_COUNTER)
        proto_write_number(out, EVENT_VALUE, event->value);
    for (const struct trace_annotation *annotation = event->annotations;
         annotation && annotation->name; annotation++)
        write_annotation(out, annotation->name, nullptr, annotation->value);
    if (event->end_reason)
        write_annotation(out, "why", event->end_reason, 0);
    proto_end_message(out, body);
    proto_end_message(out, packet);
}

static void write_task(struct proto *out, bool is_thread) {
    char name[16] = "";
    OS_SYSCALL(SYS_prctl, PR_GET_NAME, name);
    uint8_t *task = proto_begin_message(out, is_thread ? DESCRIPTOR_THREAD : DESCRIPTOR_PROCESS);
    proto_write_number(out, TASK_PROCESS, (uint64_t)self.process);
    if (is_thread)
        proto_write_number(out, TASK_THREAD, (uint64_t)self.thread);
    /* libc has no name for the program until its constructor has run. */
    proto_write_string(out, is_thread ? TASK_THREAD_NAME : TASK_PROCESS_NAME,
                       is_thread || !*program_invocation_short_name ? name
                                                                    : program_invocation_short_name,
                       MAX_NAME_LENGTH);
    proto_end_message(out, task);
}

static void write_track_descriptor(struct proto *out, enum trace_track track) {
    uint8_t *packet = proto_begin_message(out, TRACE_PACKET);
    proto_write_number(out, PACKET_SEQUENCE, 1);
    uint8_t *descriptor = proto_begin_message(out, PACKET_TRACK);
    proto_write_number(out, DESCRIPTOR_ID, get_track_id(track));
    if (track <= TRACK_THREAD) {
        write_task(out, track == TRACK_THREAD);
    } else {
        proto_write_string(out, DESCRIPTOR_NAME, track_names[track], MAX_NAME_LENGTH);
        proto_write_number(out, DESCRIPTOR_PARENT,
                           get_track_id(is_per_thread(track) ? TRACK_THREAD : TRACK_PROCESS));
    }
    if (track >= TRACK_HEAP) {
        uint8_t *counter = proto_begin_message(out, DESCRIPTOR_COUNTER);
        proto_write_number(out, COUNTER_UNIT, UNIT_BYTES);
        proto_end_message(out, counter);
    }
    proto_end_message(out, descriptor);
    proto_end_message(out, packet);
}

/* The process's tracks are all described at once, because Perfetto drops counter values that
 * precede their track descriptor. If two threads both do so, the duplicate is harmless. */
static bool ensure_descriptors(const char *path, enum trace_track owner, uint8_t *packets) {
    const char **described_path =
        is_per_thread(owner) ? &self.descriptor_paths[owner] : &process_descriptor_path;
    if (LIKELY(AO_ptr_load(described_path) == path))
        return true;
    struct proto out = {packets};
    write_track_descriptor(&out, owner);
    if (owner == TRACK_PROCESS) {
        for (enum trace_track track = TRACK_CYCLES; track < TRACK_COUNT; track++)
            write_track_descriptor(&out, track);
        write_event(&out, owner, &(struct event){TYPE_INSTANT, os_now_ns(), .name = "start"});
    }
    if (!trace_file_append(path, packets, (size_t)(out.cursor - packets)))
        return false;
    AO_ptr_store(described_path, path);
    return true;
}

static void reset_in_child(void) {
    if (!is_same_process)
        return;
    trace_file_reset();
    process_descriptor_path = nullptr;
    self.thread = 0;
    *is_same_process = true;
}

/* A child must never write to its parent's blocks. It may reach this before the fork handler, and a
 * raw clone runs none. Returns false if memory is exhausted. */
static bool detect_fork(void) {
    volatile bool *flag = AO_ptr_load_acquire(&is_same_process);
    if (LIKELY(flag)) {
        if (UNLIKELY(!*flag))
            reset_in_child();
        return true;
    }
    if (!(flag = os_map(os_get_page_size())))
        return false;
    OS_SYSCALL(SYS_madvise, flag, os_get_page_size(), MADV_WIPEONFORK);
    *flag = true;
    if (!AO_compare_and_swap_full((AO_t *)&is_same_process, 0, (AO_t)flag))
        os_unmap((void *)flag, os_get_page_size());
    return true;
}

static void record_events(enum trace_track track, const struct event *events, size_t count) {
    const char *path = option_get_path(&option_trace);
    if (!path || !count || !detect_fork())
        return;
    if (UNLIKELY(!self.thread))
        self = (struct identity){getpid(), os_get_thread_id(), {nullptr}};
    uint8_t packets[TRACE_RECORD_MAX];
    for (enum trace_track owner = TRACK_PROCESS; owner <= (is_per_thread(track) ? track : 0);
         owner++)
        if (!ensure_descriptors(path, owner, packets))
            return;
    struct proto out = {packets};
    for (size_t i = 0; i < count; i++)
        write_event(&out, track, &events[i]);
    trace_file_append(path, packets, (size_t)(out.cursor - packets));
}

void trace_emit_slice(enum trace_track track, const char *name, uint64_t start_ns, uint64_t end_ns,
                      const struct trace_annotation *annotations) {
    record_events(track,
                  (struct event[]){{TYPE_BEGIN, start_ns, name, .annotations = annotations},
                                   {TYPE_END, .time_ns = end_ns}},
                  2);
}

void trace_end_work_slow(const char *name, uint64_t start_ns, uint64_t min_duration_ns) {
    uint64_t end_ns = os_now_ns();
    if (end_ns - start_ns >= min_duration_ns)
        trace_emit_slice(TRACK_THREAD, name, start_ns, end_ns, nullptr);
}

void trace_emit_counter(enum trace_track track, uint64_t time_ns, size_t bytes) {
    record_events(track, &(struct event){TYPE_COUNTER, time_ns, .value = bytes}, 1);
}

void trace_emit_instant(enum trace_track track, const char *name) {
    record_events(track, &(struct event){TYPE_INSTANT, trace_begin_work(), .name = name}, 1);
}

void trace_switch_slice(enum trace_track track, const char *end_reason, const char *next_name) {
    uint64_t now_ns = trace_begin_work();
    struct event events[] = {{TYPE_END, now_ns, .end_reason = end_reason},
                             {TYPE_BEGIN, now_ns, .name = next_name}};
    record_events(track, events + !end_reason,
                  (size_t)(end_reason != nullptr) + (next_name != nullptr));
}

/* Linux before 4.14 has no MADV_WIPEONFORK. */
EARLY_CONSTRUCTOR static void register_fork_handler(void) {
    pthread_atfork(nullptr, nullptr, reset_in_child);
}

__attribute__((destructor(101))) static void record_exit(void) {
    options_load();
    trace_emit_instant(TRACK_PROCESS, "exit");
}
