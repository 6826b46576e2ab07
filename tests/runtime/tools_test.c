/* Programs on dusk under compilers, sanitizers and debuggers. */
#include <criterion/criterion.h>
#include <signal.h>

#include "support/child.h"
#include "support/text.h"

#define LIBRARY BUILD_ROOT "/lib/libdusk.so"
#define SYNCHRONIZATION (PROGRAM_DIRECTORY "/runtime-synchronization")
#define COLLECTED_HEAP (PROGRAM_DIRECTORY "/runtime-collected-heap")
#define VALGRIND "valgrind", "--quiet", "--error-exitcode=9", "--fair-sched=yes"

/* `command` is a compiler and its flags. The result is a path. */
static char *build_program(const char *name, const char *command, const char *source) {
    char *path = text_format("%s/built-%s", PROGRAM_DIRECTORY, name);
    char *script = text_format("%s -g -D_GNU_SOURCE -I\"$1/include\" -I\"$1/tests\" -o \"$3\" "
                               "\"$1/tests/runtime/tools/%s\" \"$2/tests/support/libsupport.a\" "
                               "\"$2/tests/runtime/libwithout_tables.a\" "
                               "-L\"$2/lib\" -Wl,-rpath,\"$2/lib\" -ldusk",
                               command, source);
    struct child child =
        child_run(.argv = STRINGS("sh", "-c", script, "-", SOURCE_ROOT, BUILD_ROOT, path));
    assert_child_succeeded(&child);
    child_free(&child);
    free(script);
    return path;
}

static void expect_silence(const char *const *argv, const char *const *env) {
    struct child child = child_run(.argv = argv, .env = env);
    assert_child_succeeded(&child);
    cr_assert(!*child.err, "%s", child.summary);
    child_free(&child);
}

static void expect_report(const char *const *argv, const char *report) {
    struct child child = child_run(.argv = argv);
    cr_assert(!child_succeeded(&child), "%s", child.summary);
    assert_child_stderr_contains(&child, report);
    child_free(&child);
}

#define BUILT_TEST(name, command, source)                      \
    Test(compilers, name) {                                    \
        char *program = build_program(#name, command, source); \
        expect_silence(STRINGS(program), nullptr);             \
        free(program);                                         \
    }

BUILT_TEST(gcc, "gcc -O3", "migration.c")
BUILT_TEST(gcc_lto, "gcc -O3 -flto -fPIC", "migration.c")
BUILT_TEST(clang, "clang-22 -std=gnu23 -O3 -fPIC", "migration.c")
BUILT_TEST(clang_lto, "clang-22 -std=gnu23 -O3 -flto", "migration.c")
BUILT_TEST(gcc_cxx, "g++ -O2 -Wall -Wextra -Wshadow -Werror", "cxx_macros.cpp")
BUILT_TEST(clang_cxx, "clang++-22 -O2 -Wall -Wextra -Wshadow -Werror", "cxx_macros.cpp")

#define LATE_RUNTIME (PROGRAM_DIRECTORY "/runtime-late")
#define WITH_LIBCXX "clang++-22 -std=gnu++23 -stdlib=libc++"

static void expect_unwinding_passes(const char *const *argv) {
    expect_silence(argv, STRINGS("DUSK_OPTIONS=GOMAXPROCS=1,max_threads=8"));
    expect_silence(argv, STRINGS("DUSK_OPTIONS=GOMAXPROCS=4,max_threads=16"));
}

#define UNWINDING_TEST(name, command)                                   \
    Test(unwinding, name) {                                             \
        char *program = build_program(#name, command, "unwinding.cpp"); \
        expect_unwinding_passes(STRINGS(program));                      \
        free(program);                                                  \
    }

UNWINDING_TEST(with_libstdcxx, "g++ -std=gnu++23 -O2")
UNWINDING_TEST(with_static_runtime,
               "g++ -std=gnu++23 -O2 -static-libstdc++ -static-libgcc -DSTATIC_UNWINDER")
UNWINDING_TEST(with_libcxxabi, WITH_LIBCXX " -O2")
UNWINDING_TEST(with_address_sanitizer, "g++ -std=gnu++23 -O1 -fsanitize=address")

Test(unwinding, with_runtimes_that_are_loaded_later) {
    char *gnu = build_program("libstdcxx.so", "g++ -std=gnu++23 -shared -fPIC", "unwinding.cpp");
    char *llvm = build_program("libcxxabi.so", WITH_LIBCXX " -shared -fPIC", "unwinding.cpp");
    expect_unwinding_passes(STRINGS(LATE_RUNTIME, gnu, llvm));
    expect_unwinding_passes(STRINGS(LATE_RUNTIME, llvm));
    free(gnu);
    free(llvm);
}

Test(unwinding, loading_a_c_library_leaves_no_goroutine_pinned) {
    expect_silence(STRINGS(LATE_RUNTIME, "libresolv.so.2"), STRINGS("DUSK_OPTIONS=max_threads=1"));
}

Test(tools, address_sanitizer_reports_only_real_faults) {
    char *program = build_program("asan", "gcc -O1 -fsanitize=address", "synchronization.c");
    const char *const *fake_stacks = STRINGS("ASAN_OPTIONS=detect_stack_use_after_return=1");
    expect_silence(STRINGS(program), nullptr);
    expect_silence(STRINGS(program), fake_stacks);
    expect_silence(STRINGS(program, "collect"), fake_stacks);
    expect_report(STRINGS(program, "overflow"), "stack-buffer-overflow");
    free(program);
}

Test(tools, thread_sanitizer_reports_only_real_races) {
    char *program = build_program("tsan", "gcc -O1 -fsanitize=thread", "synchronization.c");
    expect_silence(STRINGS(program), nullptr);
    expect_silence(STRINGS(program), STRINGS("DUSK_OPTIONS=signal=SIGPWR"));
    expect_report(STRINGS(program, "race"), "data race");
    free(program);
}

Test(tools, thread_sanitizer_is_refused_where_libc_comes_first) {
    char *program = build_program("tsan-behind", "gcc -fsanitize=thread -Wl,--no-as-needed -lc",
                                  "collected_heap.c");
    expect_report(STRINGS(program), "link the program itself with libdusk.so");
    free(program);
}

#define SANITIZED_TESTS(compiler, command)                                                  \
    Test(tools, address_sanitizer_follows_dusks_memory_with_##compiler) {                   \
        char *program = build_program("asan-" #compiler, command " -O1 -fsanitize=address", \
                                      "collected_heap.c");                                  \
        expect_silence(STRINGS(program), nullptr);                                          \
        expect_report(STRINGS(program, "collected"), "use-after-poison");                   \
        expect_report(STRINGS(program, "freed"), "heap-use-after-free");                    \
        free(program);                                                                      \
    }                                                                                       \
    Test(tools, thread_sanitizer_follows_dusks_memory_with_##compiler) {                    \
        char *program = build_program("tsan-" #compiler, command " -O1 -fsanitize=thread",  \
                                      "collected_heap.c");                                  \
        expect_silence(STRINGS(program), nullptr);                                          \
        expect_report(STRINGS(program, "race"), "data race");                               \
        free(program);                                                                      \
    }

SANITIZED_TESTS(gcc, "gcc")
SANITIZED_TESTS(clang, "clang-22 -std=gnu23")

Test(tools, valgrind_reports_only_real_faults) {
    expect_silence(STRINGS(VALGRIND, SYNCHRONIZATION), nullptr);
    expect_silence(STRINGS(VALGRIND, COLLECTED_HEAP), nullptr);
    expect_silence(STRINGS(VALGRIND, COLLECTED_HEAP, "ending"), nullptr);
    expect_report(STRINGS(VALGRIND, COLLECTED_HEAP, "collected"), "Invalid read");
}

/* Whether the parts come in this order. */
static bool has_in_order(const char *text, const char *const *parts) {
    for (; text && *parts; parts++)
        text = strstr(text, *parts);
    return text;
}

Test(tools, gdb_lists_goroutines_with_their_stacks) {
    struct child child =
        child_run(.argv =
                      STRINGS("gdb", "-nx", "-batch", "-x", (SOURCE_ROOT "/packaging/dusk-gdb.py"),
                              "-ex", "break inspect_here", "-ex", "run", "-ex", "info goroutines",
                              "-ex", "goroutine 1 frame apply all -q -s print *depth", "-ex",
                              "goroutine 99 backtrace", "-ex", "frame", "-ex", "continue",
                              (PROGRAM_DIRECTORY "/runtime-gdb-target")),
                  .env = STRINGS("DEBUGINFOD_URLS"));
    cr_assert(
        has_in_order(child.out,
                     STRINGS("\ngoroutine 1 [waiting to receive]: ", " descend at ", " descend at ",
                             " dusk_goroutine_entry\n", "[running]: ", "#0  inspect_here at ",
                             " dusk_goroutine_entry\n", "[not started]: ", "= 42\n", "= 41\n",
                             "#0  inspect_here (", "exited normally")),
        "%s%s", child.out, child.summary);
    assert_child_stderr_contains(&child, "There is no goroutine 99.");
    child_free(&child);
}

Test(tools, a_backtrace_ends_at_the_entry) {
    struct child child =
        child_run(.argv = STRINGS("gdb", "-nx", "-batch", "-ex", "break panic_with_frame", "-ex",
                                  "run", "-ex", "backtrace", SYNCHRONIZATION),
                  .env = STRINGS("DEBUGINFOD_URLS"));
    const char *last_frame = strrchr(child.out, '#');
    cr_assert(last_frame && strstr(last_frame, " in dusk_goroutine_entry ") &&
                  strstr(child.out, " in run_worker ") && !strstr(child.out, "Backtrace stopped"),
              "%s%s", child.out, child.summary);
    child_free(&child);
}

Test(tools, the_library_claims_no_shadow_stack) {
    struct child child = child_run(.argv = STRINGS("readelf", "--notes", LIBRARY));
    assert_child_succeeded(&child);
    cr_assert(strstr(child.out, "Build ID") && !strstr(child.out, "SHSTK"), "%s", child.out);
    child_free(&child);
}
