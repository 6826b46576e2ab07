/* Built with AddressSanitizer, which moves locals off the stack. */
#include <sanitizer/asan_interface.h>
#include <unistd.h>

#include "probe.h"

const char *__asan_default_options(void) {
    return "detect_stack_use_after_return=1:detect_leaks=0";
}

static watch watched;
static atomic_int stage;

static void *hold_in_fake_frame(void *sleeps) {
    void *volatile local = nullptr;
    REQUIRE(__asan_addr_is_in_fake_stack(__asan_get_current_fake_stack(), (void *)&local, 0, 0));
    watched = watch_new_in(&local);
    REQUIRE_KEPT(watched);
    stage = 1;
    while (stage == 1)
        if (sleeps)
            usleep(100);
    return nullptr;
}

CASE(locals_on_the_fake_stack_are_roots) {
    for (uintptr_t sleeps = 0; sleeps < 2; sleeps++) {
        stage = 0;
        pthread_t thread = start_thread(hold_in_fake_frame, (void *)sleeps);
        spin_until_at_least(&stage, 1);
        REQUIRE_KEPT(watched);
        stage = 2;
        join_thread(thread);
        REQUIRE_FREED(watched);
    }
}

static void *check_argument(void *list) {
    list_check(list, 10);
    return nullptr;
}

static pthread_t new_thread;

static void start_with_new_list(void) {
    new_thread = start_thread(check_argument, list_create(10));
}

/* The sanitizer's pthread_create keeps the argument where the collector does not scan. */
CASE(the_argument_of_a_thread_that_has_not_started_is_a_root, .options = "verify=1") {
    for (int round = 0; round < 300; round++) {
        call_and_scrub(start_with_new_list);
        dusk_collect();
        join_thread(new_thread);
    }
}
