/* The kinds of track in a trace, for its writer and its reader. */
#pragma once

/* The numbers are part of the format. */
enum trace_track {
    TRACK_PROCESS,
    TRACK_THREAD, /* the caller's, as is the next */
    TRACK_GOROUTINES,
    TRACK_CYCLES,
    TRACK_PAUSES,
    TRACK_HEAP,
    TRACK_GOAL,
    TRACK_PAGES,
    TRACK_COUNT
};
