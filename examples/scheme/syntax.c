/* The special forms. Each function gets a proper list, of a length that its table entry allows. */
#include "compile.h"
#include "list.h"
#include "print.h"
#include "symbol.h"

static value cadr(value list) {
    return car(cdr(list));
}

static value cddr(value list) {
    return cdr(cdr(list));
}

static struct node *compile_quote(struct scope *, value form, bool) {
    return create_constant_node(cadr(form));
}

static struct node *create_if_node(struct node *test, struct node *then, struct node *otherwise) {
    struct node *node = node_create(run_if, 0, UNSET, 3);
    DUSK_SET(node, children[0], test);
    DUSK_SET(node, children[1], then ?: create_constant_node(UNSPECIFIED));
    DUSK_SET(node, children[2], otherwise ?: create_constant_node(UNSPECIFIED));
    return node;
}

static struct node *compile_if(struct scope *scope, value form, bool is_tail) {
    value branches = cddr(form);
    struct node *test = compile(scope, cdr(form), false), *then = compile(scope, branches, is_tail);
    return create_if_node(test, then,
                          cdr(branches) == NIL ? nullptr : compile(scope, cdr(branches), is_tail));
}

static struct node *compile_when(struct scope *scope, value form, bool is_tail) {
    struct node *test = compile(scope, cdr(form), false);
    struct node *body = compile_body(scope, cddr(form), is_tail);
    return is_named(car(form), "when") ? create_if_node(test, body, nullptr)
                                       : create_if_node(test, nullptr, body);
}

static struct node *compile_cond(struct scope *scope, value form, bool is_tail) {
    struct node *node = node_create(run_cond, 0, UNSET, 2 * get_list_length(0, cdr(form)) + 1);
    struct node *otherwise = create_constant_node(UNSPECIFIED);
    unsigned count = 0;
    for (value cell = cdr(form); cell != NIL; cell = cdr(cell)) {
        value clause = car(cell);
        if (get_list_length(get_line(cell), clause) < 2)
            raise_syntax_error(form);
        if (!is_named(car(clause), "else")) {
            DUSK_SET(node, children[count], compile(scope, clause, false));
            DUSK_SET(node, children[count + 1], compile_body(scope, cdr(clause), is_tail));
            count += 2;
        } else if (cdr(cell) == NIL) {
            otherwise = compile_body(scope, cdr(clause), is_tail);
        } else {
            raise_error(get_line(cell), "else must be the last clause");
        }
    }
    DUSK_SET(node, children[count], otherwise);
    node->count = count + 1;
    return node;
}

static struct node *compile_and(struct scope *scope, value form, bool is_tail) {
    return cdr(form) == NIL ? create_constant_node(TRUE)
                            : compile_each(scope, run_and, cdr(form), is_tail);
}

static struct node *compile_or(struct scope *scope, value form, bool is_tail) {
    return cdr(form) == NIL ? create_constant_node(FALSE)
                            : compile_each(scope, run_or, cdr(form), is_tail);
}

static struct node *compile_begin(struct scope *scope, value form, bool is_tail) {
    return compile_each(scope, run_sequence, cdr(form), is_tail);
}

static struct node *compile_anonymous(struct scope *scope, value form, bool) {
    return compile_lambda(scope, get_line(form), FALSE, false, cadr(form), cddr(form));
}

/* `run` is used if `name` is a global. */
static struct node *create_assignment_node(struct scope *scope, node_function *run, int line,
                                           value name, struct node *v) {
    if (!is_kind(name, SYMBOL))
        raise_error(line, "expected a name, got %s", describe_value(name));
    const struct variable *variable = resolve_variable(scope, name);
    if (!variable && get_symbol(name)->syntax)
        raise_error(line, "%s is a special form, and cannot be given a value",
                    get_symbol_name(name));
    if (!variable)
        return node_create_unary(run, line, name, v);
    struct node *node = node_create(run_set_box, line, UNSET, 2);
    DUSK_SET(node, children[0], create_variable_node(variable));
    DUSK_SET(node, children[1], v);
    return node;
}

static struct node *compile_set(struct scope *scope, value form, bool) {
    struct node *v = compile(scope, cddr(form), false);
    return create_assignment_node(scope, run_set_global, get_line(form), cadr(form), v);
}

static struct node *compile_define(struct scope *scope, value form, bool) {
    int line = get_line(form);
    value target = cadr(form), body = cddr(form);
    value name = is_pair(target) ? car(target) : target;
    const struct variable *variable = resolve_variable(scope, name);
    if (variable ? !variable->is_defined : scope->outer || scope->variables)
        raise_error(line, "define belongs at the top level, or directly in a body");
    if (!is_pair(target) && cdr(body) != NIL)
        raise_syntax_error(form);
    struct node *v = is_pair(target) ? compile_lambda(scope, line, name, false, cdr(target), body)
                                     : compile(scope, body, false);
    return create_assignment_node(scope, run_define_global, line, name, v);
}

/* Checks a list of (name form), and returns its length. */
static size_t count_bindings(value form, value bindings) {
    size_t count = get_list_length(get_line(form), bindings), length;
    for (; bindings != NIL; bindings = cdr(bindings))
        if (find_list_end(car(bindings), &length) != NIL || length != 2)
            raise_syntax_error(form);
    return count;
}

static struct node *compile_named_let(struct scope *scope, value form, bool is_tail) {
    int line = get_line(form);
    value name = cadr(form), bindings = car(cddr(form)), body = cdr(cddr(form));
    if (body == NIL)
        raise_syntax_error(form);
    if (is_assigned(name, body))
        raise_error(line, "the name of a loop cannot be assigned");
    struct node *call = node_create(is_tail ? run_tail_call : run_call, line, UNSET,
                                    count_bindings(form, bindings) + 1);
    value head = cons(NIL, NIL), last = head;
    for (unsigned i = 1; bindings != NIL; i++, bindings = cdr(bindings), last = cdr(last)) {
        DUSK_SET(call, children[i], compile(scope, cdr(car(bindings)), false));
        DUSK_SET(get_pair(last), cdr, cons(car(car(bindings)), NIL));
    }
    DUSK_SET(call, children[0], compile_lambda(scope, line, name, true, cdr(head), body));
    return call;
}

/* The variables of a let are further slots of the frame that it is in. */
static struct node *compile_let(struct scope *scope, value form, bool is_tail) {
    bool is_sequential = is_named(car(form), "let*");
    if (!is_sequential && is_kind(cadr(form), SYMBOL))
        return compile_named_let(scope, form, is_tail);
    struct scope saved_scope = *scope;
    unsigned slot = reserve_slots(scope, get_line(form), count_bindings(form, cadr(form)));
    value steps = NIL;
    for (value cell = cadr(form); cell != NIL; cell = cdr(cell)) {
        struct variable *bound_variables = scope->variables;
        scope->variables = is_sequential ? bound_variables : saved_scope.variables;
        struct node *v = compile(scope, cdr(car(cell)), false);
        scope->variables = bound_variables;
        steps = add_step(steps,
                         declare_variable(scope, get_line(cell), car(car(cell)), slot++, v, form));
    }
    struct node *node = create_sequence_node(steps, compile_body(scope, cddr(form), is_tail));
    leave_block(scope, &saved_scope);
    return node;
}

static struct node *compile_letrec(struct scope *scope, value form, bool is_tail) {
    struct scope saved_scope = *scope;
    value steps = NIL;
    count_bindings(form, cadr(form));
    for (value cell = cadr(form); cell != NIL; cell = cdr(cell))
        steps = add_step(steps, declare_unset(scope, get_line(cell), car(car(cell))));
    for (value cell = cadr(form); cell != NIL; cell = cdr(cell)) {
        struct node *v = compile(scope, cdr(car(cell)), false);
        steps = add_step(steps,
                         create_assignment_node(scope, nullptr, get_line(cell), car(car(cell)), v));
    }
    struct node *node = create_sequence_node(steps, compile_body(scope, cddr(form), is_tail));
    leave_block(scope, &saved_scope);
    return node;
}

void define_core_syntax(void) {
    static const struct syntax forms[] = {
        {"quote", compile_quote, 1, 1, "(quote datum)"},
        {"if", compile_if, 2, 3, "(if test then [else])"},
        {"when", compile_when, 2, SIZE_MAX, "(when test body...)"},
        {"unless", compile_when, 2, SIZE_MAX, "(unless test body...)"},
        {"cond", compile_cond, 1, SIZE_MAX, "(cond (test body...)... [(else body...)])"},
        {"and", compile_and, 0, SIZE_MAX, "(and form...)"},
        {"or", compile_or, 0, SIZE_MAX, "(or form...)"},
        {"begin", compile_begin, 1, SIZE_MAX, "(begin form...)"},
        {"lambda", compile_anonymous, 2, SIZE_MAX, "(lambda (name...) body...)"},
        {"set!", compile_set, 2, 2, "(set! name form)"},
        {"define", compile_define, 2, SIZE_MAX, "(define name form) or (define (name...) body...)"},
        {"let", compile_let, 2, SIZE_MAX, "(let [name] ((name form)...) body...)"},
        {"let*", compile_let, 2, SIZE_MAX, "(let* ((name form)...) body...)"},
        {"letrec", compile_letrec, 2, SIZE_MAX, "(letrec ((name form)...) body...)"},
    };
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
        define_syntax(&forms[i]);
}
