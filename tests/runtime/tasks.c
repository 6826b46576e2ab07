#include "runtime/tasks.h"

#include <stdio.h>
#include <time.h>

#include "support/text.h"

struct task {
    void (*function)(void *);
    void *argument;
    dusk_waitgroup *group;
};

dusk_waitgroup case_tasks;
static dusk_waitgroup other_tasks;

static void run_task(void *argument) {
    const struct task *task = argument;
    task->function(task->argument);
    dusk_waitgroup_done(task->group);
}

static void start_in_group(struct task task, struct dusk_go_options options) {
    options.copy_size = sizeof task;
    dusk_waitgroup_add(task.group, 1);
    dusk_go_with(run_task, &task, &options);
}

void task_start_case(void (*function)(void *), void *argument) {
    start_in_group((struct task){function, argument, &case_tasks}, (struct dusk_go_options){0});
}

void task_start_with(void (*function)(void *), void *argument, struct dusk_go_options options) {
    start_in_group((struct task){function, argument, &other_tasks}, options);
}

void task_start(void (*function)(void *), void *argument) {
    task_start_with(function, argument, (struct dusk_go_options){0});
}

void task_start_many(void (*function)(void *), size_t count) {
    for (size_t i = 0; i < count; i++)
        task_start(function, ARGUMENT(i));
}

void task_wait_all(void) {
    dusk_waitgroup_wait(&other_tasks);
}

char *read_goroutine_dump(void) {
    FILE *file = tmpfile();
    REQUIRE(file);
    dusk_dump_goroutines(fileno(file));
    REQUIRE(fseek(file, 0, SEEK_SET) == 0);
    char *text = text_read_stream(file);
    fclose(file);
    return text;
}

void wait_for_dump_lines(const char *text, size_t count) {
    for (size_t found = 0; found < count; dusk_sleep(DUSK_MILLISECOND)) {
        char *lines = read_goroutine_dump();
        found = text_count_matches(lines, text);
        free(lines);
    }
}

void wait_for_count(const atomic_int *counter, int value) {
    while (*counter < value)
        dusk_sleep(100 * DUSK_MICROSECOND);
}

static int64_t read_monotonic_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * DUSK_SECOND + time.tv_nsec;
}

void spin_for(int64_t duration_ns) {
    for (int64_t deadline_ns = read_monotonic_ns() + duration_ns;
         read_monotonic_ns() < deadline_ns;)
        continue;
}

void require_panic(void (*function)(void *), void *argument, const char *text) {
    struct dusk_panic_info panic = {0};
    REQUIRE_THAT(dusk_recover(function, argument, &panic), "expected a panic with \"%s\"", text);
    REQUIRE_THAT(strstr(panic.message, text), "expected \"%s\" in \"%s\"", text, panic.message);
}
