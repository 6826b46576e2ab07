#include "scratch.h"

Test(arguments, a_command_is_required) {
    expect_failure(dusk(), 2, "name a command");
    expect_failure(dusk("walk"), 2, "unknown command 'walk'");
    expect_failure(dusk("--fast"), 2, "unrecognized option '--fast'");
    expect_failure(dusk("run"), 125, "name a program");
    expect_failure(dusk("run", "--"), 125, "name a program");
    expect_failure(dusk("run", "--fast", "true"), 125, "dusk run --help");
}

Test(arguments, help_has_examples) {
    expect_output(dusk("--help"), "Examples:\n  dusk run");
    expect_output(dusk("run", "--help"), "Examples:\n  dusk run");
    expect_output(dusk("bench", "--help"), "Examples:\n  dusk bench");
    expect_output(dusk("--version"), "dusk " VERSION "\n");
    expect_output(dusk("bench", "--list"), "\n  trees-2 ");
}

Test(arguments, bench_refuses_unknown_names) {
    expect_failure(dusk("bench", "trees", "shrubs"), 2, "unknown suite or workload 'shrubs'");
    expect_failure(dusk("bench", ""), 2, "a name is empty");
    expect_failure(dusk("bench", "-c", " ,"), 2, "a name is empty");
    expect_failure(dusk("bench", "-c", "dusk,hoard"), 2, "implementation 'hoard'");
    expect_failure(dusk("bench", "trees", "-c", "jemalloc"), 2, "implementation 'jemalloc'");
    expect_failure(dusk("bench", "--peers", "/no/such"), 2, "'/no/such': No such file");
}

Test(arguments, bench_refuses_bad_numbers) {
    for (const char *const *text = STRINGS("", "0", "-1", "2.5", "3x", "nan", "1001"); *text;
         text++)
        expect_failure(dusk("bench", "--runs", *text), 2, "--runs takes an integer from 1");
    for (const char *const *text = STRINGS("0", "inf", "0,5"); *text; text++)
        expect_failure(dusk("bench", "--scale", *text), 2, "--scale takes a number");
    expect_failure(dusk("bench", "--live", "4KiB"), 2, "not '4KiB'");
    expect_failure(dusk("bench", "--threads", "0"), 2, "--threads takes");
}

Test(arguments, bench_rejects_invalid_option_values_and_combinations) {
    static const char *const cases[][4] = {
        {"pauses", "--workload", "trees", "no selected suite has a workload 'trees'"},
        {"pauses", "--collectors", "cms", "implementation 'cms'"},
        {"pauses", "--gogc", "100,lots", "--gogc takes an integer from 1 to 100000, not 'lots'"},
        {"pauses", "--gogc", ",", "--gogc takes a list"},
        {"pauses", "--rate", "0", "--rate takes"},
        {"pauses", "--parked", "", "--parked takes"},
        {"pauses", "--duration", "3 days", "--duration takes"},
        {"pauses", "--duration", "3 s s", "--duration takes"},
        {"pauses", "--duration", "60m", "20000 requests a second for 3600 s are more than"},
        {"pauses", "--json", "/no/such/file", "--json '/no/such/file': No such file"},
        {"pauses", "--json", "/no/such.csv", "ends in .csv: name it FILE.json"},
        {"pauses", "--tolerance", "9", "--tolerance is for --compare"},
        {"trees", "--rate", "100", "are for the pauses suite"},
        {"malloc", "--gogc", "100", "--gogc is for"},
        {"old.json", "--compare", "--", "--compare takes two saved results"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_failure(dusk("bench", cases[i][0], cases[i][1], cases[i][2]), 2, cases[i][3]);
}

Test(arguments, bench_ignores_case_and_whitespace) {
    expect_output(dusk("Bench", "CHURN\r", "-c", "Dusk, glibc,", "-n", " 1\n", "-s", ".001 "),
                  "\nchurn        glibc ");
}

Test(arguments, dev_rejects_invalid_arguments_before_it_installs) {
    static const char dev[] = SOURCE_ROOT "/dev";
    expect_output(child_run(.argv = STRINGS(dev, "--help")), "soak [MINUTES]");
    expect_failure(child_run(.argv = STRINGS(dev)), 2, "expected demo, test");
    expect_failure(child_run(.argv = STRINGS(dev, "tset")), 2, "unknown command 'tset'");
    expect_failure(child_run(.argv = STRINGS(dev, "demo", "now")), 2, "takes no arguments");
    for (const char *const *text = STRINGS("", "0", "ten", "1.5", "1+1"); *text; text++)
        expect_failure(child_run(.argv = STRINGS(dev, "soak", *text)), 2, "number of minutes");
}
