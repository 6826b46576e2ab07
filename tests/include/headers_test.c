/* The public headers under each supported compiler and language standard. */
#include <criterion/criterion.h>
#include <criterion/parameterized.h>
#include <glob.h>
#include <regex.h>
#include <unistd.h>

#include "support/child.h"
#include "support/text.h"

#define SOURCE(name) SOURCE_ROOT "/tests/include/" name
#define INCLUDE_FLAG ("-I" SOURCE_ROOT "/include")
#define WARNING_FLAGS "-Wall", "-Wextra", "-Wpedantic", "-Werror"
#define LINK_FLAGS \
    "-L", LIBRARY_DIRECTORY, "-Xlinker", "-rpath", "-Xlinker", LIBRARY_DIRECTORY, "-ldusk"

/* Criterion copies it to another process, so it holds no pointers. */
struct compiler {
    char name[16];
    bool is_cxx;
};

static struct criterion_test_params list_compilers(void) {
    static struct compiler compilers[] = {
        {"gcc", false}, {"clang-22", false}, {"g++", true}, {"clang++-22", true}};
    return cr_make_param_array(struct compiler, compilers, sizeof compilers / sizeof *compilers);
}

#define TEST_EACH_COMPILER(name)                 \
    ParameterizedTestParameters(headers, name) { \
        return list_compilers();                 \
    }                                            \
    ParameterizedTest(struct compiler *compiler, headers, name)

#define run_compiler(compiler, ...)                                                   \
    child_run(.argv = STRINGS((compiler)->name, (compiler)->is_cxx ? "-xc++" : "-xc", \
                              INCLUDE_FLAG, __VA_ARGS__),                             \
              .env = STRINGS("LC_ALL=C"))

static void expect_success(struct child child) {
    cr_expect(child_succeeded(&child), "%s", child.summary);
    child_free(&child);
}

static const char *const *get_standards(const struct compiler *compiler) {
    static const char *const c_standards[] = {"-std=c99", "-std=gnu99", "-std=c11",
                                              "-std=c17", "-std=c23",   nullptr};
    static const char *const cxx_standards[] = {"-std=c++11", "-std=c++17", "-std=c++20",
                                                "-std=c++23", "-std=c++26", nullptr};
    return compiler->is_cxx ? cxx_standards : c_standards;
}

TEST_EACH_COMPILER(every_macro_compiles_without_warnings_in_every_standard) {
    for (const char *const *standard = get_standards(compiler); *standard; standard++)
        expect_success(run_compiler(compiler, *standard, WARNING_FLAGS, "-fsyntax-only",
                                    SOURCE("all_macros.c")));
    /* Some warnings need the optimiser. */
    expect_success(
        run_compiler(compiler, WARNING_FLAGS, "-O2", "-S", "-o-", SOURCE("all_macros.c")));
}

Test(headers, each_is_self_contained) {
    const struct compiler gcc = {"gcc", false};
    glob_t headers;
    cr_assert(glob(SOURCE_ROOT "/include/dusk/*.h", 0, nullptr, &headers) == 0);
    for (size_t i = 0; i < headers.gl_pathc; i++)
        expect_success(
            run_compiler(&gcc, "-std=c99", WARNING_FLAGS, "-fsyntax-only", headers.gl_pathv[i]));
    globfree(&headers);
}

static void build_and_run(const struct compiler *compiler, const char *source, const char *level,
                          const char *lto) {
    char *program = text_format("%s/program-%d", PROGRAM_DIRECTORY, getpid());
    expect_success(run_compiler(compiler, get_standards(compiler)[0], WARNING_FLAGS, level, lto,
                                source, "-o", program, LINK_FLAGS));
    expect_success(child_run(.argv = STRINGS(program)));
    expect_success(
        child_run(.argv = STRINGS(program), .env = STRINGS("DUSK_OPTIONS=stress=1,verify=1")));
    unlink(program);
    free(program);
}

TEST_EACH_COMPILER(barrier_macros_work_at_every_optimization_level) {
    build_and_run(compiler, SOURCE("barrier_program.c"), "-O0", "-fno-lto");
    build_and_run(compiler, SOURCE("barrier_program.c"), "-O2", "-fno-lto");
    build_and_run(compiler, SOURCE("barrier_program.c"), "-O3", "-flto");
}

TEST_EACH_COMPILER(container_macros_work) {
    build_and_run(compiler, SOURCE("containers_program.c"), "-O0", "-fno-lto");
    build_and_run(compiler, SOURCE("containers_program.c"), "-O3", "-flto");
}

TEST_EACH_COMPILER(dlclose_unlinks_the_store_sites_of_a_module) {
    const struct compiler gcc = {"gcc", false};
    char *plugin = text_format("%s/plugin-%d.so", PROGRAM_DIRECTORY, getpid());
    char *host = text_format("%s/host-%d", PROGRAM_DIRECTORY, getpid());
    expect_success(run_compiler(compiler, compiler->is_cxx ? "-std=c++23" : "-std=c23", "-DPLUGIN",
                                "-shared", "-fPIC", SOURCE("unloaded_sites.c"), "-o", plugin,
                                LINK_FLAGS));
    expect_success(run_compiler(&gcc, SOURCE("unloaded_sites.c"), "-o", host, LINK_FLAGS));
    expect_success(child_run(.argv = STRINGS(host, plugin)));
    unlink(plugin);
    unlink(host);
    free(plugin);
    free(host);
}

/* An addition to all_macros.c, and a regular expression for the error that it must cause. */
struct misuse {
    const char *definition, *error_pattern;
};

#define STATEMENT(...) "-DSTATEMENT=" #__VA_ARGS__
#define DECLARATION(...) "-DDECLARATION=" #__VA_ARGS__
#define TAIL(member) \
    "-DDECLARATION=struct s { long length; " member "; }; DUSK_TYPE_WITH_TAIL(t, struct s, tail)"

#define READ_ONLY "read-only|const-qualified|deleted|cannot assign"
#define TYPE_MISMATCH                                                                             \
    "incompatible|cannot convert|cannot initialize|no matching|invalid operands|not pointers to " \
    "compatible"
#define UNSCANNED_TAIL "tail is not scanned|incompatible type 'double'"
#define PLAIN_WITH_POINTER "must have no DUSK_PTR|const-qualified"
#define NOT_COPYABLE "static assertion failed.*must be trivially copyable"

static const struct misuse misuses[] = {
    {STATEMENT(a->left = b), READ_ONLY},
    {STATEMENT(a->kids[1] = b), READ_ONLY},
    {STATEMENT(*a = *b), READ_ONLY},
    {STATEMENT(refs[0] = b), READ_ONLY},
    {STATEMENT(DUSK_SET(a, unscanned, b)), "not a DUSK_PTR"},
    {STATEMENT(DUSK_SET(a, constant, 0)), "not a DUSK_PTR"},
    {STATEMENT(DUSK_SET(a, kids, 0)), "not a DUSK_PTR"},
    {STATEMENT(DUSK_SET_AT(a->kids, 0, b)), "a declared array"},
    {STATEMENT(DUSK_COPY(a, refs)), TYPE_MISMATCH},
    {STATEMENT((void)DUSK_NEW_TAIL(node_type, 1)), "static assertion failed"},
    {STATEMENT((void)DUSK_NEW_ARRAY(text_type, 1)), "static assertion failed"},
    {STATEMENT(dusk_malloc(1)), "nodiscard"},
    {DECLARATION(DUSK_TYPE(t, struct node, unscanned)), "unscanned is not a DUSK_PTR"},
    {DECLARATION(DUSK_TYPE(t, struct node, left, constant)), "constant is not a DUSK_PTR"},
    {"-DDECLARATION=struct __attribute__((packed)) s { char c; DUSK_PTR(int) p; }; "
     "DUSK_TYPE(t, struct s, p)",
     "p is not aligned"},

    {TAIL("struct node *tail[]"), UNSCANNED_TAIL},
    {TAIL("void *tail[][2]"), UNSCANNED_TAIL},
    {TAIL("struct node tail[]"), UNSCANNED_TAIL},
    {TAIL("struct { char name[500]; struct { long key; void *p[2]; } inner; } tail[]"),
     UNSCANNED_TAIL},
    {TAIL("union { long number; void *pointer; } tail[]"), UNSCANNED_TAIL},
    {"-DDECLARATION=struct s { long length; void *tail[][2]; }; "
     "DUSK_TYPE_WITH_TAIL_OF(t, point_type, struct s, tail)",
     "not the struct of point_type"},

    {STATEMENT(DUSK_SLICE_AT(nodes, 0) = NULL), READ_ONLY},
    {STATEMENT(DUSK_SLICE(DUSK_WORD) s = {}; s.data[0] = 1), READ_ONLY},
    {STATEMENT(DUSK_SLICE(struct point) s = {}; s.data[0].x = 1), READ_ONLY},
    {STATEMENT(nodes[0] = nodes[1]), READ_ONLY},
    {STATEMENT(*word_map_at(NULL, 1) = NULL), READ_ONLY},
    {STATEMENT(DUSK_SLICE_APPEND_ALL(nodes, &a->word, 1)), TYPE_MISMATCH},
    {STATEMENT(string_map_length(word_map_new())), TYPE_MISMATCH},
    {DECLARATION(DUSK_MAP(m, double, int)), "use DUSK_BYTES_MAP"},
    {DECLARATION(DUSK_MAP(m, struct point, int)), "use DUSK_BYTES_MAP"},
    {DECLARATION(typedef char *array[2]; DUSK_SLICE(array) s), "put the array in a struct"},
    {DECLARATION(struct __attribute__((aligned(32))) w { int i; }; DUSK_SLICE(struct w) s),
     "aligned to 16 at most"},
    {DECLARATION(DUSK_SLICE(DUSK_PLAIN(struct node)) s), PLAIN_WITH_POINTER},
    {DECLARATION(DUSK_MAP(m, int, DUSK_PLAIN(struct node))), PLAIN_WITH_POINTER},
    {},
};

static const struct misuse cxx_misuses[] = {
    {STATEMENT(owner o; dusk_chan_send(chan, &o)), NOT_COPYABLE},
    {STATEMENT(owner o; dusk_chan_recv(chan, &o)), NOT_COPYABLE},
    {STATEMENT(const owner o; dusk_chan_try_send(chan, &o)), NOT_COPYABLE},
    {STATEMENT(owner o[2]; dusk_chan_recv_until(chan, &o, 0)), NOT_COPYABLE},
    {STATEMENT(owner o; dusk_case c = DUSK_SEND(chan, &o)), NOT_COPYABLE},
    {STATEMENT(owner o; dusk_case c = DUSK_SEND_IF_OPEN(chan, &o)), NOT_COPYABLE},
    {STATEMENT(owner o; dusk_case c = DUSK_RECV(chan, &o)), NOT_COPYABLE},
    {STATEMENT(owner o; dusk_go_copy(run_task, &o)), NOT_COPYABLE},
    {STATEMENT(owner o[2]; DUSK_COPY(&o[0], &o[1])), NOT_COPYABLE},
    {STATEMENT(owner o; dusk_move(a, &o, sizeof o)), NOT_COPYABLE},
    {STATEMENT(owner o; dusk_clear(&o, sizeof o)), NOT_COPYABLE},
    {DECLARATION(struct s { owner o; }; DUSK_TYPE(t, s)), NOT_COPYABLE},
    {DECLARATION(DUSK_TRACED_TYPE(t, owner, trace_node)), NOT_COPYABLE},
    {DECLARATION(DUSK_SLICE(owner) s), NOT_COPYABLE},
    {DECLARATION(DUSK_MAP(m, int, owner)), NOT_COPYABLE},
    {DECLARATION(dusk_element e = DUSK_ELEMENT(owner)), NOT_COPYABLE},
    {TAIL("owner tail[]"), NOT_COPYABLE},
    {},
};

static void expect_compile_errors(const struct compiler *compiler, const struct misuse *misuse) {
    for (; misuse->definition; misuse++) {
        struct child child = run_compiler(compiler, compiler->is_cxx ? "-std=c++23" : "-std=c23",
                                          "-Werror=unused-result", "-fsyntax-only",
                                          misuse->definition, SOURCE("all_macros.c"));
        char *pattern = text_format("error: .*(%s)", misuse->error_pattern);
        regex_t regex;
        cr_assert(regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB | REG_NEWLINE) == 0);
        cr_expect(child.status == 1 && regexec(&regex, child.err, 0, nullptr, 0) == 0,
                  "expected /%s/ from %s", pattern, child.summary);
        regfree(&regex);
        free(pattern);
        child_free(&child);
    }
}

TEST_EACH_COMPILER(misuse_is_a_compile_error) {
    expect_compile_errors(compiler, misuses);
    if (compiler->is_cxx)
        expect_compile_errors(compiler, cxx_misuses);
}
