#include "holder.h"

atomic_int holder_stage;
static void *volatile objects[2];

watch holder_make_object(size_t index) {
    holder_stage = HOLDER_STARTING;
    return watch_new_in(&objects[index]);
}

void *holder_take_object(size_t index) {
    void *object = objects[index];
    objects[index] = nullptr;
    return object;
}

void holder_hold(void) {
    void *volatile object = holder_take_object(0);
    holder_stage = HOLDER_HOLDING;
    while (holder_stage == HOLDER_HOLDING) {
    }
    if (object)
        holder_stage = HOLDER_DONE;
}

void holder_check(watch object) {
    spin_until_at_least(&holder_stage, HOLDER_HOLDING);
    watch garbage = watch_new();
    REQUIRE_FREED(garbage);
    REQUIRE_KEPT(object);
    holder_stage = HOLDER_RELEASED;
    spin_until_at_least(&holder_stage, HOLDER_DONE);
}
