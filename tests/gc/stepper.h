/* Starts a pause at a chosen instruction of another thread, which is single-stepped by the trap
 * flag. */
#pragma once

#include <stddef.h>

struct race {
    void (*prepare)(void);  /* on the calling thread */
    void (*warm_up)(void);  /* on the other, at full speed; may be NULL */
    void (*sequence)(void); /* on the other, an instruction at a time */
    void (*action)(void);   /* on the calling thread, while the other waits between two of them */
    void (*check)(void);    /* on the calling thread, once both are done */
};

/* One run for each instruction, with the action there. Where dusk defers the stop, the other thread
 * continues, as it would without stepping. */
void race_at_each_instruction(struct race race);

/* One run, with the action repeated. For sequences too long for a run each. */
void race_at_every_instruction(struct race race);

/* The stop signal normally arrives inside the trap's handler. From now on it interrupts the
 * sequence itself, and the other thread takes one more step before it waits. */
void race_stop_outside_handler(void);
