/* Tests of the installed files, relocated to a prefix that differs from the configured one. */
#include <stdlib.h>

#include "scratch.h"

static void install(void) {
    scratch_enter();
    shell("\"$1\" install -C \"$2\" --no-rebuild --destdir \"$PWD/stage\"; mv \"stage$3\" prefix",
          MESON, BUILD_ROOT, PREFIX);
}

Test(install_tags, the_workloads_are_installed_separately, .init = scratch_enter,
     .fini = scratch_leave) {
    static const char script[] =
        "\"$1\" install -C \"$2\" --no-rebuild --destdir \"$PWD\" --tags $3";
    const char *const *argv =
        STRINGS("./" PREFIX "/" BINDIR "/dusk", "bench", "trivial", "-cdusk", "-n1");
    shell(script, MESON, BUILD_ROOT, "runtime,devel,man");
    expect_failure(child_run(.argv = argv), 1, "meson install --tags bench");
    shell(script, MESON, BUILD_ROOT, "bench");
    expect_output(child_run(.argv = argv), "\ntrivial      dusk ");
}

TestSuite(install, .init = install, .fini = scratch_leave);

static const char installed_dusk[] = "prefix/" BINDIR "/dusk";
static const char go[] = SOURCE_ROOT "/.peers/bin/go";
static const char user_source[] = SOURCE_ROOT "/tests/cli/user.c";

/* Builds ./user with only the flags from pkg-config. */
static void build_user(const char *package, const char *linking, const char *source) {
    shell("export PKG_CONFIG_PATH=\"$PWD/prefix/$1/pkgconfig\";"
          "flags=$(pkg-config --define-variable=prefix=\"$PWD/prefix\" --cflags --libs $3 \"$2\");"
          "cc -O2 -Wall -Werror \"$4\" -o user $3 $flags",
          LIBDIR, package, linking, source);
}

Test(install, run_uses_the_installed_libraries) {
    struct child child =
        child_run(.argv = STRINGS(installed_dusk, "run", "cat", "/proc/self/maps"));
    cr_assert(strstr(child.out, "/prefix/" LIBDIR "/libdusk.so"), "%s", child.summary);
    cr_assert(!strstr(child.out, BUILD_ROOT));
    expect_output(child, "/prefix/" LIBDIR "/libdusk-malloc.so");
}

Test(install, bench_finds_its_programs_and_ports) {
    shell("if [ -e \"$1\" ]; then ln -s \"$1\" prefix/bin/go; fi", go);
    struct child child = child_run(.argv = STRINGS(installed_dusk, "bench", "churn", "lua", "graph",
                                                   "-call", "-n1", "-s0.001", "-l1"),
                                   .timeout_seconds = 240);
    cr_assert(strstr(child.out, "\nchurn        dusk-shared"), "%s", child.summary);
    expect_output(child, "\ngraph        dusk-static");
}

Test(install, links_shared) {
    const char *const *env = STRINGS("LD_LIBRARY_PATH=prefix/" LIBDIR);
    build_user("dusk", "", user_source);
    expect_output(child_run(.argv = STRINGS("./user"), .env = env), "sum 499500, malloc is libc's");
    build_user("dusk-malloc", "", user_source);
    expect_output(child_run(.argv = STRINGS("./user"), .env = env), "sum 499500, malloc is dusk's");
}

Test(install, links_and_runs_the_libgc_compatibility_library) {
    const char *const source = SOURCE_ROOT "/tests/compat/libgc/user.c";
    build_user("dusk-libgc", "", source);
    const char *const installed = "/prefix/" LIBDIR "/dusk/libgc.so.1";
    expect_output(
        child_run(.argv = STRINGS("./user"), .env = STRINGS("LD_LIBRARY_PATH=prefix/" LIBDIR)),
        installed);
    shell("cc \"$1\" -o unchanged -lgc", source);
    expect_output(child_run(.argv = STRINGS(installed_dusk, "run", "--libgc", "./unchanged")),
                  installed);
}

Test(install, links_static) {
    build_user("dusk", "--static", user_source);
    expect_output(child_run(.argv = STRINGS("./user")), "sum 499500, malloc is libc's");
    build_user("dusk-malloc", "--static", user_source);
    expect_output(child_run(.argv = STRINGS("./user")), "sum 499500, malloc is dusk's");
    expect_failure(dusk("run", "./user"), 126, "linked statically");
}
