/* Each installation method of docs/installing.md, from a git repository of the working tree. */
#include <stdlib.h>

#include "cli/scratch.h"

/* Like `shell`, with a timeout long enough for a build. */
#define run_build(command, ...)                                                           \
    expect_output(child_run(.argv = STRINGS("sh", "-ec", (command), "sh", ##__VA_ARGS__), \
                            .timeout_seconds = 1500),                                     \
                  "")

#define DPKG "dpkg --root=\"$PWD/root\" --log=dpkg.log --force-not-root --force-depends "

static void create_repository(void) {
    scratch_enter();
    setenv("MESON", MESON, true); /* for the scripts below, and for make-deb */
    shell("git init -q --bare dusk.git; export GIT_DIR=\"$PWD/dusk.git\" GIT_WORK_TREE=\"$1\";"
          "git add -A; git -c user.name=test -c user.email=test@localhost commit -qm Release",
          SOURCE_ROOT);
    shell("git clone -q \"file://$PWD/dusk.git\" clone;"
          "mkdir user; cp -r clone/examples clone/tests user;"
          "sed -n '/^```c$/,/^```$/{/^```$/q;/^```/!p}' clone/README.md >user/example.c");
}

TestSuite(package, .init = create_repository, .fini = scratch_leave);

static void run_examples(const char *directory) {
    struct child child =
        child_run(.argv = STRINGS(
                      "sh", "-ec",
                      "./ring; ./workers 100; echo '(display (* 6 7))' >a.scm; ./scheme a.scm;"
                      "./user-static | sed 's/^/static: /'; ./user-malloc; ./server x"),
                  .directory = directory);
    const char *const *expected =
        STRINGS("100000 hops", "Found 100 primes", "\n42", "static: sum 499500, malloc is libc's",
                "sum 499500, malloc is dusk's");
    for (; *expected; expected++)
        cr_assert(strstr(child.out, *expected), "no \"%s\" in %s%s", *expected, child.out,
                  child.summary);
    expect_failure(child, 2, "PORT takes");
}

/* Builds and runs the README's example with the README's command. `prefix` is relative. */
static void run_readme_example(const char *prefix) {
    static const char script[] =
        "prefix=$PWD/$1; cd user;"
        "export PKG_CONFIG_PATH=\"$(dirname \"$(find \"$prefix\" -name dusk.pc)\")\";"
        "cc example.c $(pkg-config --define-variable=prefix=\"$prefix\" --cflags --libs dusk);"
        "LD_LIBRARY_PATH=$PKG_CONFIG_PATH/.. ./a.out";
    expect_output(child_run(.argv = STRINGS("sh", "-ec", script, "sh", prefix)), "1000000\n");
}

/* The archive holds the same files as a clone, so one build covers both. */
static void build_packages_from_archive(void) {
    run_build("\"$MESON\" setup -Dcommand=false -Dtests=disabled dist clone;"
              "\"$MESON\" dist -C dist --no-tests --formats gztar;"
              "tar -xf \"dist/meson-dist/dusk-$1.tar.gz\"; diff -r -x .git clone \"dusk-$1\";"
              "\"dusk-$1/packaging/make-deb\" build >packages;"
              "mv \"$(grep /dusk_ packages)\" dusk.deb;"
              "mv \"$(grep /dusk-bench_ packages)\" dusk-bench.deb;"
              "\"$MESON\" introspect --installed build | jq -r '.[]' >installed;"
              "rm -r dist clone build \"dusk-$1\"",
              VERSION);
}

/* root/ has no other package, so dependencies other than dusk are checked against this system. */
static void install_package(const char *name, const char *dependency_pattern) {
    shell("mkdir -p root/var/lib/dpkg; " DPKG "--install \"$1.deb\"; " DPKG "--verify >changed;"
          "test ! -s changed;"
          "depends=$(dpkg-deb --field \"$1.deb\" Depends); echo \"$depends\" | grep \"$2\";"
          "dpkg-checkbuilddeps -I -d \"${depends#dusk (*), }\" /dev/null",
          name, dependency_pattern);
}

static void run_demo(void) {
    const char *dusk = "root/usr/bin/dusk";
    expect_output(
        child_run(.argv = STRINGS(dusk, "bench", "lua", "-cdusk,glibc,jemalloc", "-n1", "-s0.01"),
                  .timeout_seconds = 240),
        "jemalloc");
    expect_output(child_run(.argv = STRINGS(dusk, "bench", "service", "-cdusk,libgc,no-gc", "-n1",
                                            "-s0.01", "-l1"),
                            .timeout_seconds = 240),
                  "no-gc");
}

static void build_with_pkg_config(void) {
    run_build(
        "export PKG_CONFIG_PATH=\"$(echo \"$PWD\"/root/usr/lib/*/pkgconfig)\";"
        "flags() { pkg-config --define-variable=prefix=\"$PWD/../root/usr\" --cflags --libs $@;"
        "          echo -D_GNU_SOURCE -Wl,-rpath,\"$PKG_CONFIG_PATH/..\"; };"
        "cd user; for name in ring workers; do cc examples/$name.c -o $name $(flags dusk); done;"
        "cc examples/server.c examples/http.c -o server $(flags dusk);"
        "cc examples/scheme/*.c -o scheme $(flags dusk);"
        "cc -static tests/cli/user.c -o user-static $(flags --static dusk);"
        "cc tests/cli/user.c -o user-malloc $(flags dusk-malloc)");
    run_examples("user");
}

static void build_with_cmake(void) {
    run_build("cmake -GNinja -S user/tests/package/cmake -B with-cmake -DSOURCES=\"$PWD/user\""
              "      -DCMAKE_PREFIX_PATH=\"$PWD/root/usr\"; ninja -C with-cmake");
    run_examples("with-cmake");
}

Test(package, debs_built_from_the_archive_install_run_and_uninstall) {
    build_packages_from_archive();
    install_package("dusk", "^libc6.*libglib");
    shell("test -z \"$(find root -path '*/dusk/bench*')\"");
    run_readme_example("root/usr");
    build_with_pkg_config();
    build_with_cmake();
    expect_failure(child_run(.argv = STRINGS("root/usr/bin/dusk", "bench", "service")), 1,
                   "dusk-bench");

    install_package("dusk-bench", "^dusk (= " VERSION "), .*libstdc++6");
    shell("while read -r file; do ls -d \"root$file\"*; done <installed");
    run_demo();
    shell(DPKG "--remove dusk-bench dusk; test ! -e root/usr; test ! -s root/var/lib/dpkg/status");
}

Test(package, a_clone_of_a_git_url_installs_runs_and_uninstalls) {
    run_build(
        "\"$MESON\" setup --prefix \"$PWD/prefix\" -Dcommand=false -Dtests=disabled build clone;"
        "\"$MESON\" install -C build; mv clone hidden-clone; mv build hidden-build");
    run_readme_example("prefix");
    run_build("mv hidden-clone clone; mv hidden-build build; ninja -C build uninstall;"
              "test -z \"$(find prefix ! -type d)\"");
}

Test(package, a_meson_project_uses_a_git_url_as_a_subproject) {
    run_build(
        "cp user/tests/package/meson/meson.build user; mkdir user/subprojects;"
        "printf '[wrap-git]\\nurl = %s\\nrevision = HEAD\\n[provide]\\n%s\\n'"
        "    \"file://$PWD/dusk.git\" 'dependency_names = dusk, dusk-malloc'"
        "    >user/subprojects/dusk.wrap;"
        "\"$MESON\" setup with-meson user; ninja -C with-meson;"
        "test ! -e with-meson/subprojects/dusk/cli; test ! -e with-meson/subprojects/dusk/tests");
    run_examples("with-meson");
}
