/* The syntax of settings. Each case reads the environment in a process of its own. */
#include <criterion/criterion.h>
#include <dusk/settings.h>
#include <string.h>
#include <unistd.h>

#include "alloc/malloc/malloc_options.h"
#include "alloc/pages/page_options.h"
#include "gc/heap/gc_options.h"
#include "support/child.h"
#include "support/text.h"

static const struct option *tested_option;

static void print_tested_option(void) {
    options_load();
    if (tested_option == &option_stats_file && option_get(tested_option))
        printf("%s", option_get_path(tested_option));
    else
        printf("%zu", option_get(tested_option));
}

static struct child read_setting(const char *setting, const struct option *option) {
    tested_option = option;
    return child_run(.call = print_tested_option, .env = STRINGS(setting));
}

static void assert_value(const char *setting, const struct option *option, size_t value,
                         const char *expected_warning) {
    struct child child = read_setting(setting, option);
    assert_child_succeeded(&child);
    cr_assert_eq(strtoul(child.out, nullptr, 10), value, "%s gave %s", setting, child.out);
    cr_assert_eq(text_count_matches(child.err, "\n"), expected_warning != nullptr, "%s",
                 child.summary);
    if (expected_warning)
        assert_child_stderr_contains(&child, expected_warning);
    child_free(&child);
}

Test(options, percentages) {
    for (const char *const *text = STRINGS("GOGC=50", "GOGC= 50\r\n", "GOGC=50%", "GOGC=\"50\"",
                                           "GOGC=050", "DUSK_OPTIONS=gogc=50");
         *text; text++)
        assert_value(*text, &option_gc_percent, 50, nullptr);
    assert_value("GOGC=OFF", &option_gc_percent, OPTION_OFF, nullptr);
    assert_value("GOGC=-1", &option_gc_percent, OPTION_OFF, nullptr);
    assert_value("GOGC=", &option_gc_percent, 100, nullptr);
    for (const char *const *text = STRINGS("GOGC=1.5", "GOGC=-7", "GOGC=fifty", "GOGC=5 0",
                                           "GOGC=2147483648", "GOGC=99999999999999999999999");
         *text; text++)
        assert_value(*text, &option_gc_percent, 100, "it takes a whole percentage, or off");
}

Test(options, sizes) {
    assert_value("GOMEMLIMIT=4096", &option_memory_limit, 4096, nullptr);
    assert_value("GOMEMLIMIT=512MiB", &option_memory_limit, 512 * MIB, nullptr);
    assert_value("GOMEMLIMIT= 2 gib\n", &option_memory_limit, 2048 * MIB, nullptr);
    assert_value("GOMEMLIMIT=1TIB", &option_memory_limit, MIB * MIB, nullptr);
    for (const char *const *text =
             STRINGS("GOMEMLIMIT=1GB", "GOMEMLIMIT=1G", "GOMEMLIMIT=1.5GiB", "GOMEMLIMIT=MiB",
                     "GOMEMLIMIT=-1", "GOMEMLIMIT=16777216TiB");
         *text; text++)
        assert_value(*text, &option_memory_limit, OPTION_OFF, "B, KiB, MiB, GiB or TiB");
}

Test(options, durations_and_counts) {
    assert_value("DUSK_OPTIONS=stats_interval=250MS", &option_stats_interval, 250 * MILLISECOND,
                 nullptr);
    assert_value("DUSK_OPTIONS=stats_interval=2 m", &option_stats_interval, 120 * SECOND, nullptr);
    assert_value("DUSK_OPTIONS=stats_interval=5", &option_stats_interval, OPTION_OFF, "ms, s or m");
    assert_value("DUSK_OPTIONS=stats_interval=0s", &option_stats_interval, OPTION_OFF,
                 "ms, s or m");
    assert_value("GOMAXPROCS=3 ", &option_max_procs, 3, nullptr);
    assert_value("GOMAXPROCS=0", &option_max_procs, 0, "1 to 1024");
}

Test(options, lists) {
    for (const char *const *text = STRINGS("DUSK_OPTIONS=checks=1", "DUSK_OPTIONS= Checks = ON ,",
                                           "DUSK_OPTIONS=,,gctrace=0\r\nchecks=true\r\n",
                                           "DUSK_OPTIONS='checks=0,checks=1'");
         *text; text++)
        assert_value(*text, &option_checks, 1, nullptr);
    assert_value("DUSK_OPTIONS=chekcs=1,checks=1", &option_checks, 1,
                 "unknown setting \"chekcs\": the settings are GOGC, ");
    assert_value("DUSK_OPTIONS=what=1", &option_checks, 0, ", verify\n");
    assert_value("DUSK_OPTIONS=checks", &option_checks, 0, "checks=\"\": it takes 0 or 1");
    assert_value("DUSK_OPTIONS=checks=1 verify=1", &option_checks, 0, "checks=\"1 verify=1\"");
    assert_value("DUSK_OPTIONS=stats=xml", &option_stats, REPORT_NONE, "text, json or off");
}

Test(options, quoted_text_stays_text) {
    assert_value("GOGC=%s%n\033[2J\nx", &option_gc_percent, 100, "\"%s%n?[2J?x\"");
    char *long_name = text_format("DUSK_OPTIONS=%05000d=1", 0);
    assert_value(long_name, &option_checks, 0, ", verify\n");
    free(long_name);
}

Test(options, paths) {
    cr_assert(chdir("/usr") == 0);
    struct child child =
        read_setting("DUSK_OPTIONS=stats_file= \"My Report.json\"\r\n", &option_stats_file);
    cr_assert_str_eq(child.out, "/usr/My Report.json");
    child_free(&child);
    assert_value("DUSK_OPTIONS=stats_file=Off", &option_stats_file, 0, nullptr);
    assert_value("DUSK_OPTIONS=stats_file=", &option_stats_file, 0, "a file's path");
    char *long_path = text_format("DUSK_OPTIONS=stats_file=/%05000d", 0);
    assert_value(long_path, &option_stats_file, 0, "a file's path");
    free(long_path);
}

static void set_by_call(void) {
    printf("%d", dusk_set_option(" gogc ", "70\n"));
    printf(" %d", dusk_set_gc_percent(-5));
    printf(" %d", dusk_set_gc_percent(100));
    printf(" %d", dusk_set_option(nullptr, nullptr) || dusk_set_option("GOGC", nullptr));
    dusk_set_memory_limit(12345);
    printf(" %zu", dusk_set_memory_limit(SIZE_MAX));
    dusk_set_max_procs(5);
    dusk_set_max_procs(0);
    option_freeze(&option_max_procs, "it is in use");
    printf(" %d", dusk_set_option("GOMAXPROCS", "6"));
    printf(" %d", dusk_set_max_procs(-1));
}

Test(options, by_call) {
    struct child child = child_run(.call = set_by_call);
    cr_assert_str_eq(child.out, "1 70 -1 0 12345 0 5");
    cr_assert_eq(text_count_matches(child.err, "\n"), 3, "%s", child.summary);
    assert_child_stderr_contains(&child, "ignoring a change of GOMAXPROCS: it is in use");
    child_free(&child);
}
