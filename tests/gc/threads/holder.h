/* A thread that has the only pointer to an object, while another thread collects. */
#pragma once

#include "probe.h"

enum holder_stage { HOLDER_STARTING, HOLDER_HOLDING, HOLDER_RELEASED, HOLDER_DONE };

extern atomic_int holder_stage;

/* Makes the object of `index`, which is 0 or 1, and sets the stage to HOLDER_STARTING. */
watch holder_make_object(size_t index);

/* Returns the only pointer to it. Calls nothing, so any thread or handler can. */
void *holder_take_object(size_t index);

/* Takes object 0, and spins with it on the stack until the stage is HOLDER_RELEASED. */
void holder_hold(void);

/* Waits for HOLDER_HOLDING, and requires that a full cycle frees garbage and keeps `object`. Then
 * it releases the holder, and waits for HOLDER_DONE. */
void holder_check(watch object);
