/* The C samples of the docs compile without a warning, and those with a main run. */
#include <criterion/criterion.h>
#include <criterion/parameterized.h>
#include <unistd.h>

#include "support/child.h"
#include "support/text.h"

#define CODE_FENCE "\n```c\n"

struct page {
    char path[32];
    bool is_one_file; /* its samples build on each other, after an include of <dusk.h> */
    char suffix[96];  /* of that file: definitions that the page omits */
};

ParameterizedTestParameters(docs, compile_and_run) {
    static struct page pages[] = {
        {"README.md", false, ""},
        {"docs/jit.md", false, ""},
        {"docs/profiling.md", false, ""},
        {"docs/embedding.md", false, ""},
        {"docs/collector.md", true,
         "static void close_file(void *o, void *a) { (void)o, (void)a; }"},
    };
    return cr_make_param_array(struct page, pages, sizeof pages / sizeof *pages);
}

static void expect_success(struct child child, const char *source) {
    cr_expect(child_succeeded(&child), "%s\nfrom %.100s", child.summary, source);
    child_free(&child);
}

static void check_sample(const char *source) {
    bool has_main = strstr(source, "int main(");
    char *program = text_format("%s/sample-%d", PROGRAM_DIRECTORY, getpid());
    expect_success(
        child_run(.argv = STRINGS("cc", "-O2", "-Wall", "-Wextra", "-Werror",
                                  ("-I" SOURCE_ROOT "/include"), "-xc", "-", "-o", program,
                                  has_main ? "-pthread" : "-c", ("-L" LIBRARY_DIRECTORY),
                                  ("-Wl,-rpath," LIBRARY_DIRECTORY), "-ldusk"),
                  .input = source),
        source);
    if (has_main) {
        expect_success(child_run(.argv = STRINGS(program)), source);
        expect_success(
            child_run(.argv = STRINGS(program), .env = STRINGS("DUSK_OPTIONS=stress=1,verify=1")),
            source);
    }
    unlink(program);
    free(program);
}

ParameterizedTest(struct page *page, docs, compile_and_run) {
    char *path = text_format("%s/%s", SOURCE_ROOT, page->path), *text = text_read_file(path);
    char *concatenated = text_format("#include <dusk.h>\n");
    cr_assert(strstr(text, CODE_FENCE), "%s has no samples", path);
    for (const char *start = text; (start = strstr(start, CODE_FENCE));) {
        start += strlen(CODE_FENCE);
        const char *end = strstr(start, "\n```");
        cr_assert(end, "a sample of %s is never closed", path);
        size_t line = text_count_matches(text, "\n") - text_count_matches(start, "\n") + 1;
        char *source =
            text_format("%s#line %zu \"%s\"\n%.*s\n", page->is_one_file ? concatenated : "", line,
                        page->path, (int)(end - start), start);
        if (!page->is_one_file)
            check_sample(source);
        free(concatenated);
        concatenated = source;
    }
    char *complete_source = text_format("%s%s\n", concatenated, page->suffix);
    if (page->is_one_file)
        check_sample(complete_source);
    free(complete_source);
    free(concatenated);
    free(text);
    free(path);
}
