#include "scheme.h"

#include "compile.h"
#include "primitive.h"

/* Each uses only primitives and itself, so that a program may redefine any of the others. */
static const char prelude[] =
    "(define (cadr x) (car (cdr x)))"
    "(define (cddr x) (cdr (cdr x)))"
    "(define (caddr x) (car (cdr (cdr x))))"
    "(define (reverse items)"
    "  (let next ((items items) (result '()))"
    "    (if (null? items) result (next (cdr items) (cons (car items) result)))))"
    "(define (append front back)"
    "  (let next ((front front))"
    "    (if (null? front) back (cons (car front) (next (cdr front))))))"
    "(define (map f items)"
    "  (if (null? items) '() (cons (f (car items)) (map f (cdr items)))))"
    "(define (filter keep? items)"
    "  (cond ((null? items) '())"
    "        ((keep? (car items)) (cons (car items) (filter keep? (cdr items))))"
    "        (else (filter keep? (cdr items)))))"
    "(define (fold f result items)"
    "  (if (null? items) result (fold f (f (car items) result) (cdr items))))"
    "(define (for-each f items)"
    "  (unless (null? items) (f (car items)) (for-each f (cdr items))))"
    "(define (assq key pairs)"
    "  (cond ((null? pairs) #f)"
    "        ((eq? key (car (car pairs))) (car pairs))"
    "        (else (assq key (cdr pairs)))))"
    "(define (equal? a b)"
    "  (cond ((eq? a b) #t)"
    "        ((pair? a) (and (pair? b) (equal? (car a) (car b)) (equal? (cdr a) (cdr b))))"
    "        ((string? a) (and (string? b) (string=? a b)))"
    "        ((and (vector? a) (vector? b) (= (vector-length a) (vector-length b)))"
    "         (let next ((i 0))"
    "           (or (= i (vector-length a))"
    "               (and (equal? (vector-ref a i) (vector-ref b i)) (next (+ i 1))))))"
    "        (else #f)))";

value scheme_run_next(struct reader *reader) {
    value cell = read_form(reader);
    if (cell == NIL)
        return UNSET;
    value procedure = compile_top_level(cell);
    return apply_on_new_stack(get_line(cell), &procedure, 1);
}

void scheme_run_all(struct reader *reader) {
    while (scheme_run_next(reader) != UNSET)
        continue;
}

void scheme_start(void) {
    define_core_syntax();
    define_primitives(number_primitives);
    define_primitives(data_primitives);
    define_primitives(file_primitives);
    struct reader reader = {.file = fmemopen((void *)prelude, sizeof prelude - 1, "r")};
    if (!reader.file)
        raise_error(0, "out of memory");
    scheme_run_all(&reader);
    fclose(reader.file);
}
