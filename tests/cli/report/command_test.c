#include <unistd.h>

#include "summary.h"

TestSuite(report, .init = samples_enter, .fini = scratch_leave);

Test(report, refuses_a_file_of_another_kind_by_name_and_line) {
    shell("echo hello >notes.txt; echo '{\"a\": \"dusk-bench\"}' >other.json; : >empty; "
          "gzip -k go.log; printf '\\n\\ngc 1 @0.1s 1%%: 1+2+3+4+5 ms clock\\n' >old.log");
    static const char *const errors[] = {"notes.txt:1: this is not", "other.json:1: this is not",
                                         "empty:1: this is not", "go.log.gz:1: this is not",
                                         "old.log:3: this gctrace line is not"};
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
        char *name = text_format("%.*s", (int)strcspn(errors[i], ":"), errors[i]);
        expect_failure(dusk("report", "go.log", name, "-o", "page.html"), 1, errors[i]);
        free(name);
    }
    cr_expect_neq(access("page.html", F_OK), 0);
}

Test(report, reports_read_and_write_errors) {
    expect_failure(dusk("report"), 2, "name a result");
    expect_failure(dusk("report", "absent"), 1, "absent: No such file");
    expect_failure(dusk("report", "."), 1, ".: Is a directory");
    expect_failure(dusk("report", "go.log", "-o", "no/page.html"), 1, "no/page.html: No such");
    expect_failure(dusk("report", "go.log", "-o", "/dev/full"), 1, "No space");
    expect_failure(dusk("report", "go.log", "-p", "pauses", "-o", "a.html"), 2, "FILE.svg");
}

Test(report, never_overwrites_an_input) {
    expect_failure(dusk("report", "go.log", "-o", "./go.log"), 2, "would overwrite");
    expect_failure(dusk("report", "-o", "dusk.log", "go.log"), 2, "would overwrite");
    shell("\"$1\" report go.log -o twice && \"$1\" report go.log -o twice", DUSK);
    expect_rows(run_report("go.log", "dusk.log"), "go.log 9 ", "dusk.log 12 ");
}

Test(report, writes_a_page_or_one_chart) {
    expect_output(dusk("report", "go.log", "-o", "-"), "<!DOCTYPE html>");
    shell("\"$1\" report round.json -o plot.SVG && head -c 4 plot.SVG | grep -x '<svg' && "
          "grep -q 'Latency by percentile' plot.SVG",
          DUSK);
}

Test(report, the_manual_has_every_option_of_every_command) {
    shell("groff -man -ww -Tascii -P-cbou -rLL=999n \"$1\"/cli/manual/dusk.1 >page 2>warnings; "
          "diff warnings /dev/null >&2",
          BUILD_ROOT);
    shell("for command in run bench report; do "
          "  sed -n \"/^DUSK $command/I,/^[A-Z]/p\" page >section; "
          "  \"$1\" $command --help | grep -E '^  (-.,|   ) --' | grep -oE -e '--[a-z-]+' | "
          "  grep -vE -e '--(help|usage|version)' | tee -a options | while read -r option; do "
          "    grep -E -e \"^ +(-[^ ]+, )*$option\\b\" section || { echo $option >&2; exit 1; }; "
          "  done; "
          "done; grep -x -e --plot options; grep -x -e --runs options",
          DUSK);
}

Test(report, the_extension_selects_the_format) {
    shell("mkdir a.csv; for name in page.HTM run.2 tmp.XqzT41 a.csv/page; do "
          "  \"$1\" report go.log -o $name; head -n 1 $name | grep -x '<!DOCTYPE html>'; done;"
          "\"$1\" report go.log -o summary.txt; \"$1\" report go.log | cmp - summary.txt",
          DUSK);
}

Test(report, rejects_the_extension_of_a_format_that_it_does_not_write) {
    for (const char *const *name = STRINGS("a.csv", "a.JSON", "a.png", "a.pdf", "a.html.gz"); *name;
         name++) {
        expect_failure(dusk("report", "go.log", "-o", *name), 2, "FILE.html, FILE.svg or FILE.txt");
        expect_failure(dusk("report", "go.log", "-p", "pauses", "-o", *name), 2, "FILE.svg");
        cr_expect_neq(access(*name, F_OK), 0, "%s was written", *name);
    }
}
