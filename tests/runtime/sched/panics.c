#include <setjmp.h>
#include <stdio.h>

#include "runtime/tasks.h"

static char trace[32];

static void append_to_trace(void *text) {
    trace[strlen(trace)] = *(const char *)text;
}

static void defer_in_blocks(void *should_panic) {
    DUSK_DEFER(append_to_trace, "a");
    for (int i = 0; i < 2; i++) {
        DUSK_DEFER(append_to_trace, "b");
        DUSK_DEFER(append_to_trace, "c");
        dusk_yield();
        if (i && should_panic)
            dusk_panic_with(trace, "on turn %d", i);
    }
    append_to_trace("d");
}

GO_CASE(deferred_calls_run_last_in_first_out) {
    REQUIRE(!dusk_recover(defer_in_blocks, nullptr, nullptr) && strcmp(trace, "cbcbda") == 0);
}

CASE(a_panic_runs_deferred_calls_up_to_the_nearest_recovery) {
    struct dusk_panic_info panic;
    DUSK_DEFER(append_to_trace, "z");
    REQUIRE(dusk_recover(defer_in_blocks, trace, &panic) && strcmp(trace, "cbcba") == 0);
    REQUIRE(panic.value == trace && strcmp(panic.message, "on turn 1") == 0);
}

static void panic_with_text(void *text) {
    dusk_panic("%s", (char *)text);
}

static void recover_inside(void *) {
    require_panic(panic_with_text, "inner", "inner");
}

static void panic_twice(void *second) {
    DUSK_DEFER(append_to_trace, "a");
    DUSK_DEFER(second ? panic_with_text : recover_inside, second);
    dusk_panic("first");
}

GO_CASE(a_deferred_call_may_panic_or_recover) {
    require_panic(panic_twice, "second", "second");
    require_panic(panic_twice, nullptr, "first");
    REQUIRE(strcmp(trace, "aa") == 0);
}

static void sleep_briefly(void *) {
    dusk_sleep(1000);
}

static void wait_while_panicking(void *text) {
    DUSK_DEFER(sleep_briefly, nullptr);
    panic_with_text(text);
}

static void recover_own_panic(void *index) {
    char text[32];
    snprintf(text, sizeof text, "<%ld>", NUMBER(index));
    for (int i = 0; i < 20; i++)
        require_panic(wait_while_panicking, text, text);
}

CASE(each_goroutine_has_its_own_panic) {
    task_start_many(recover_own_panic, 100);
    task_wait_all();
}

static void print_text(void *text) {
    fputs(text, stderr);
}

GO_CASE(
    an_unrecovered_panic_aborts,
    .abort_pattern =
        "deferred[[:space:]]dusk: fatal: panic in goroutine 1 \\(.* at .*\\): close of a NULL") {
    DUSK_DEFER(print_text, "deferred\n");
    dusk_chan_close(nullptr);
}

CASE(an_unrecovered_panic_on_a_thread_aborts,
     .abort_pattern = "panic in thread [0-9]+: two\\?lines") {
    panic_with_text("two\nlines");
}

#ifdef __EXCEPTIONS

static void append_variable_to_trace(char **text) {
    append_to_trace(*text);
}

static void panic_under_cleanups(void *) {
    DUSK_DEFER(append_to_trace, "d");
    [[gnu::cleanup(append_variable_to_trace)]] [[maybe_unused]] char *outer = "c";
    DUSK_DEFER(panic_with_text, "second");
    [[gnu::cleanup(append_variable_to_trace)]] [[maybe_unused]] char *inner = "b";
    DUSK_DEFER(append_to_trace, "a");
    dusk_chan_close(nullptr);
}

GO_CASE(a_panic_runs_cleanup_attributes_in_order) {
    require_panic(panic_under_cleanups, nullptr, "second");
    REQUIRE_THAT(strcmp(trace, "abcd") == 0, "%s", trace);
}

#endif

static jmp_buf jump_target;

static NOT_INLINED void jump_back(void) {
    dusk_sleep(1000);
    longjmp(jump_target, 1);
}

GO_CASE(longjmp_works_inside_the_scope_of_a_defer) {
    {
        DUSK_DEFER(append_to_trace, "a");
        if (!setjmp(jump_target))
            jump_back();
    }
    REQUIRE(strcmp(trace, "a") == 0);
}

static NOT_INLINED void jump_over_defer(void) {
    DUSK_DEFER(append_to_trace, "a");
    jump_back();
}

GO_CASE(longjmp_out_of_a_defer_aborts, .abort_pattern = "left the scope of a DUSK_DEFER") {
    DUSK_DEFER(append_to_trace, "b");
    if (!setjmp(jump_target))
        jump_over_defer();
}
