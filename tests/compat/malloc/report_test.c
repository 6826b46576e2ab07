/* The reports of a program that holds 1,000 blocks of 208 bytes and one of 40 MiB. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "linkage.h"

static void assert_accepts(const char *const *checker, const char *text) {
    struct child child = child_run(.argv = checker, .input = text);
    cr_assert(child_succeeded(&child), "%s on %s", child.summary, text);
    child_free(&child);
}

static void assert_json_report(const char *text) {
    assert_accepts(
        STRINGS("jq", "-es",
                "length == 1 and (.[0] | .allocated >= 42151040 and .allocated < 42200000"
                " and .rss > .allocated and .mapped == .in_use + .retained + .released"
                " and any(.size_classes[]; .size == 208 and .allocated == 1000)"
                " and any(.size_classes[]; .size == 0 and .span_bytes == 41943040))"),
        text);
}

static void assert_text_report(const char *text) {
    assert_accepts(
        STRINGS("grep", "-Pzq", "(?s)allocated +421[5-9]\\d{4} .*\\n +208 +1000 .*\\n large +1 "),
        text);
}

static struct child run_report(enum linkage linkage, const char *format, const char *setting,
                               const char *setup_command) {
    struct child child =
        linkage_run(linkage, (struct scenario_run){"print_statistics", format, .setting = setting,
                                                   .setup_command = setup_command});
    assert_child_succeeded(&child);
    return child;
}

Test(report, by_call) {
    FOR_EACH_LINKAGE(linkage) {
        struct child children[] = {run_report(linkage, "text", nullptr, nullptr),
                                   run_report(linkage, "json", nullptr, nullptr),
                                   run_report(linkage, "xml", nullptr, nullptr)};
        assert_text_report(children[0].err);
        assert_json_report(children[1].out);
        assert_accepts(
            STRINGS("/usr/bin/python3", "-c",
                    "import sys, xml.etree.ElementTree as E\n"
                    "root = E.parse(sys.stdin).getroot()\n"
                    "free = sum(int(total.get('size')) for total in root.findall('total'))\n"
                    "assert 42151040 <= int(root.find('system').get('size')) - free < 42200000"),
            children[2].out);
        for (size_t i = 0; i < 3; i++)
            child_free(&children[i]);
    }
}

Test(report, at_exit) {
    FOR_EACH_LINKAGE(linkage) {
        struct child text = run_report(linkage, "", "DUSK_OPTIONS=stats=1", nullptr);
        struct child json = run_report(linkage, "", "DUSK_OPTIONS=stats=JSON", nullptr);
        assert_text_report(text.err);
        assert_json_report(json.err);
        child_free(&text);
        child_free(&json);
    }
}

Test(report, to_a_file) {
    FOR_EACH_LINKAGE(linkage) {
        char *directory = create_scratch_directory();
        char *setting = text_format("DUSK_OPTIONS=stats_file = %s/my %%s report", directory);
        char *path = text_format("%s/my %%s report", directory);
        struct child child = run_report(linkage, "", setting, nullptr);
        cr_assert_str_empty(child.err);
        char *report = text_read_file(path);
        assert_text_report(report);
        free(report);
        child_free(&child);
        free(path);
        free(setting);
        remove_scratch_directory(directory);
    }
}

Test(report, leaves_a_device_in_place) {
    struct child child = run_report(LINKAGE_STATIC, "",
                                    "DUSK_OPTIONS=stats=json,stats_file=/proc/self/fd/1", nullptr);
    assert_json_report(child.out);
    child_free(&child);
}

Test(report, names_a_file_that_it_cannot_write) {
    struct child child =
        run_report(LINKAGE_STATIC, "", "DUSK_OPTIONS=stats_file=/no/such/directory", nullptr);
    cr_assert_str_eq(
        child.err, "dusk: cannot write stats_file /no/such/directory: No such file or directory\n");
    child_free(&child);
}

Test(report, at_intervals_from_a_daemon) {
    FOR_EACH_LINKAGE(linkage) {
        char *directory = create_scratch_directory();
        char *cd_command = text_format("cd '%s'", directory);
        struct child child = linkage_run(
            linkage,
            (struct scenario_run){
                "daemon_reports", directory, .setup_command = cd_command,
                .setting = "DUSK_OPTIONS=stats=json,stats_file=report.%p,stats_interval=20ms"});
        assert_child_succeeded(&child);
        assert_json_report(child.out);
        child_free(&child);
        free(cd_command);
        remove_scratch_directory(directory);
    }
}

/* The loader ignores LD_PRELOAD for such a program, so there are two linkages. */
Test(report, settings_are_ignored_in_a_privileged_program) {
    if (geteuid() != 0)
        cr_skip_test("only root can make a set-group-ID program for another group");
    for (enum linkage linkage = LINKAGE_SHARED; linkage <= LINKAGE_STATIC; linkage++) {
        char *directory = create_scratch_directory();
        char *path = linkage_get_path(linkage, nullptr);
        struct child child =
            child_run(.argv = STRINGS(
                          "sh", "-ec",
                          "install -g 65534 -m 2755 \"$0\" copy; exec ./copy privileged", path),
                      .env =
                          STRINGS("DUSK_OPTIONS=heap_limit=1MiB,stats=text", "GOMEMLIMIT=nonsense"),
                      .directory = directory);
        assert_child_succeeded(&child);
        cr_assert_str_empty(child.err);
        child_free(&child);
        free(path);
        remove_scratch_directory(directory);
    }
}
