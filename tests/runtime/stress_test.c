/* A few seconds of stress.c under each of the settings that change what it exercises. */
#include <criterion/criterion.h>

#include "support/child.h"

static void run_stress(const char *setting, const char *seconds) {
    struct child child = child_run(.argv = STRINGS(PROGRAM_DIRECTORY "/runtime-stress", seconds),
                                   .env = STRINGS(setting));
    assert_child_succeeded(&child);
    child_free(&child);
}

Test(stress, verified) {
    run_stress("DUSK_OPTIONS=stress=1,verify=1,GOMAXPROCS=3", "3");
}

Test(stress, with_the_inline_barrier) {
    run_stress("DUSK_OPTIONS=stress=1,GOMAXPROCS=2", "2");
}

Test(stress, on_one_processor_with_deletion_alone) {
    run_stress("DUSK_OPTIONS=stress=1,verify=1,GOMAXPROCS=1,collector=deletion", "1");
}

Test(stress, with_insertion_alone) {
    run_stress("DUSK_OPTIONS=stress=1,verify=1,collector=insertion", "2");
}

Test(stress, with_the_world_stopped) {
    run_stress("DUSK_OPTIONS=stress=1,verify=1,collector=stw", "1");
}

Test(stress, paced) {
    run_stress("DUSK_OPTIONS=GOGC=5,GOMAXPROCS=4", "2");
}
