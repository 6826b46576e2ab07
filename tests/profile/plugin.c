/* Built twice, with the same instructions at the same offsets, and frames of different sizes. */
#include <stdlib.h>

void leak_in_plugin(void);

static void *volatile sink;

void leak_in_plugin(void) {
    volatile size_t frame[FRAME_WORDS];
    frame[0] = FRAME_WORDS;
    for (int i = 0; i < 100; i++)
        sink = malloc(frame[0]);
    sink = nullptr;
}
