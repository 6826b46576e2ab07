#include <criterion/criterion.h>

#include "support/child.h"

static void run_stress(const char *options, const char *mode) {
    struct child child = child_run(.argv = STRINGS(PROGRAM_DIRECTORY "/gc-stress", "3", mode),
                                   .env = STRINGS(options));
    assert_child_succeeded(&child);
    child_free(&child);
}

Test(stress, under_stress_and_verify) {
    run_stress("DUSK_OPTIONS=stress=1,verify=1", nullptr);
}

/* verify=1 sends every store out of line, so only this one stresses the inline barrier. */
Test(stress, under_stress) {
    run_stress("DUSK_OPTIONS=stress=1", nullptr);
}

Test(stress, with_default_settings) {
    run_stress("DUSK_OPTIONS", nullptr);
}

Test(stress, without_generations) {
    run_stress("DUSK_OPTIONS=stress=1,generational=0", nullptr);
}

Test(stress, with_the_deletion_barrier) {
    run_stress("DUSK_OPTIONS=stress=1,collector=deletion", nullptr);
}

Test(stress, with_the_insertion_barrier) {
    run_stress("DUSK_OPTIONS=stress=1,collector=insertion", nullptr);
}

Test(stress, with_the_world_stopped) {
    run_stress("DUSK_OPTIONS=stress=1,collector=stw", nullptr);
}

Test(stress, with_several_markers) {
    run_stress("DUSK_OPTIONS=stress=1,markers=3", nullptr);
}

Test(stress, with_no_marker) {
    run_stress("DUSK_OPTIONS=stress=1,markers=0", nullptr);
}

Test(stress, with_conservative_objects_and_the_inline_paths) {
    run_stress("DUSK_OPTIONS=stress=1", "conservative");
}

Test(stress, with_conservative_objects) {
    run_stress("DUSK_OPTIONS=stress=1,verify=1", "conservative");
}
