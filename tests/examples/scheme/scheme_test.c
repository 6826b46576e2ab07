/* End-to-end tests of the example language. */
#include <criterion/criterion.h>
#include <criterion/parameterized.h>

#include "support/child.h"
#include "support/text.h"

struct program {
    char name[16], options[40];
};

#define WITH_AND_WITHOUT_STRESS(name) \
    {name, "DUSK_OPTIONS"}, {name, "DUSK_OPTIONS=stress=1,verify=1"}

ParameterizedTestParameters(scheme, programs_pass) {
    static struct program programs[] = {WITH_AND_WITHOUT_STRESS("core"),
                                        WITH_AND_WITHOUT_STRESS("lifetimes"),
                                        WITH_AND_WITHOUT_STRESS("goroutines")};
    return cr_make_param_array(struct program, programs, sizeof programs / sizeof *programs);
}

/* Each runs in a temporary directory, with a low descriptor limit. */
ParameterizedTest(struct program *program, scheme, programs_pass) {
    struct child child =
        child_run(.argv = STRINGS("sh", "-ec",
                                  ("d=$(mktemp -d); trap 'rm -r \"$d\"' EXIT; cd \"$d\";"
                                   "cat \"$1/check.scm\" \"$1/$2.scm\" >all.scm;"
                                   "(ulimit -n 64; exec timeout 50 \"$0\" all.scm)"),
                                  SCHEME, PROGRAMS, program->name),
                  .env = STRINGS(program->options));
    assert_child_succeeded(&child);
    cr_assert_str_eq(child.out, "done");
    child_free(&child);
}

static void expect_error(const char *source, const char *message) {
    struct child child = child_run(.argv = STRINGS(SCHEME, "/dev/stdin"), .input = source,
                                   .env = STRINGS("DUSK_OPTIONS=heap_limit=32MiB"));
    cr_expect(child.status == 1 && strstr(child.err, message), "expected \"%s\" from %s", message,
              child.summary);
    child_free(&child);
}

Test(scheme, errors_report_the_line_number) {
    static const char *const cases[][2] = {
        {"1\n(list (+ 1 2)\n3", ":2: this ( is never closed"},
        {"1\n\n(+ 1 2))", ":3: unexpected )"},
        {"\n\"abc\n", ":2: this string is never closed"},
        {"\xef\xbb\xbf; note\r\n1\r\n(list 1\r\n x)\r\n", ":4: x is not defined"},
        {"\n(+ 4611686018427387903 1)", ":2: +: integer overflow"},
        {"(* 4611686018427387903 2)", ":1: *: integer overflow"},
        {"(quotient -4611686018427387904 -1)", ":1: quotient: integer overflow"},
        {"4611686018427387904", ":1: integer overflow"},
        {"(remainder 1 0)", ":1: remainder: division by zero"},
        {"(vector-ref (vector 1) -1)", ":1: vector-ref: -1 is out of range"},
        {"(define (f x) x)\n(f)", ":2: f takes 1 argument, not 0"},
        {"\n\n(map car '(1))", ":3: car: expected a pair, got 1"},
        {"\n(let ((x)) x)", ":2: bad let"},
        {"(define (f)\n (+ 1 (f)))\n(f)", ":2: recursion is too deep"},
        {"(define (f)\n (+ 1 (f)))\n(go (f))(sleep 50000)", ":2: in a goroutine: recursion is too"},
        {"(go\n(car 1))(sleep 50000)", ":2: in a goroutine: car: expected a pair"},
        {"(go (receive (make-channel)))\n(receive (make-channel))", ":2: deadlock"},
        {"(define c (make-channel))(close-channel c)\n(send c 1)", ":2: the channel is closed"},
        {"(define x (list 1))(set-cdr! x x)\n(display x)", ":2: cannot print a value that is"},
        {"(make-vector 4611686018427387903)", ":1: no memory for a vector"},
        {"\n(let grow ((x '())) (grow (cons x x)))", ":2: out of memory"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_error(cases[i][0], cases[i][1]);
    static char deeply_nested[100000];
    expect_error(memset(deeply_nested, '(', sizeof deeply_nested - 1), ":1: nested over");
}

Test(scheme, the_repl_continues_after_an_error) {
    struct child child =
        child_run(.argv = STRINGS(SCHEME), .input = "(define x 2)\n(car x)\n)\n(list x\n\"a\")\n");
    cr_assert_str_eq(child.out, "(2 \"a\")\n");
    cr_assert_str_eq(child.err, "stdin:2: car: expected a pair, got 2\nstdin:3: unexpected )\n");
    child_free(&child);
}
