#include "compile.h"

#include <string.h>

#include "list.h"
#include "print.h"
#include "symbol.h"

DUSK_TYPE(variable_type, struct variable, next, name);

void define_syntax(const struct syntax *syntax) {
    get_symbol(intern_permanent_symbol(syntax->name))->syntax = syntax;
}

void raise_syntax_error(value form) {
    raise_error(get_line(form), "bad %s: expected %s", get_symbol_name(car(form)),
                get_symbol(car(form))->syntax->usage);
}

bool is_named(value v, const char *name) {
    return is_kind(v, SYMBOL) && strcmp(get_symbol_name(v), name) == 0;
}

struct node *node_create(node_function *run, int line, value datum, size_t child_count) {
    struct node *node = DUSK_NEW_TAIL(node_type, child_count);
    node->run = run;
    node->line = line;
    node->count = child_count;
    DUSK_SET(node, datum, datum);
    return node;
}

struct node *node_create_unary(node_function *run, int line, value datum, struct node *child) {
    struct node *node = node_create(run, line, datum, 1);
    DUSK_SET(node, children[0], child);
    return node;
}

struct node *create_constant_node(value v) {
    return node_create(run_constant, 0, v, 0);
}

static struct variable *push_variable(struct variable **list, value name, unsigned index) {
    struct variable *variable = DUSK_NEW(variable_type);
    DUSK_SET(variable, next, *list);
    DUSK_SET(variable, name, name);
    variable->index = index;
    return *list = variable;
}

static struct variable *find_variable(struct variable *list, value name) {
    while (list && list->name != name)
        list = list->next;
    return list;
}

struct variable *resolve_variable(struct scope *scope, value name) {
    struct variable *variable =
        find_variable(scope->variables, name) ?: find_variable(scope->captures, name);
    const struct variable *original =
        !variable && scope->outer ? resolve_variable(scope->outer, name) : nullptr;
    if (original) {
        variable = push_variable(&scope->captures, name, scope->capture_count++);
        variable->is_captured = true;
        variable->is_boxed = original->is_boxed;
    }
    return variable;
}

struct node *create_variable_node(const struct variable *variable) {
    struct node *node = node_create(variable->is_captured ? run_captured : run_local, 0, UNSET, 0);
    node->index = variable->index;
    return node;
}

unsigned reserve_slots(struct scope *scope, int line, size_t count) {
    if (scope->slots_in_use + count > MAX_SLOT_COUNT)
        raise_error(line, "a procedure has over %d variables", MAX_SLOT_COUNT - 1);
    scope->slots_in_use += count;
    if (scope->slot_count < scope->slots_in_use)
        scope->slot_count = scope->slots_in_use;
    return scope->slots_in_use - count;
}

void leave_block(struct scope *scope, const struct scope *saved_scope) {
    scope->variables = saved_scope->variables;
    scope->slots_in_use = saved_scope->slots_in_use;
}

bool is_assigned(value name, value forms) {
    for (; is_pair(forms); forms = cdr(forms))
        if ((is_named(car(forms), "set!") && is_pair(cdr(forms)) && car(cdr(forms)) == name) ||
            is_assigned(name, car(forms)))
            return true;
    return false;
}

static struct node *create_bind_node(unsigned slot, struct node *v, bool is_boxed) {
    struct node *node = node_create_unary(run_bind, 0, UNSET,
                                          is_boxed ? node_create_unary(run_box, 0, UNSET, v) : v);
    node->index = slot;
    return node;
}

static struct variable *add_variable(struct scope *scope, int line, value name, unsigned slot) {
    if (!is_kind(name, SYMBOL))
        raise_error(line, "expected a name, got %s", describe_value(name));
    return push_variable(&scope->variables, name, slot);
}

struct node *declare_variable(struct scope *scope, int line, value name, unsigned slot,
                              struct node *v, value body) {
    struct variable *variable = add_variable(scope, line, name, slot);
    variable->is_boxed = is_assigned(name, body);
    if (!v && !variable->is_boxed)
        return nullptr;
    return create_bind_node(slot, v ?: create_variable_node(variable), variable->is_boxed);
}

struct node *create_sequence_node(value steps, struct node *last) {
    size_t count = get_list_length(0, steps);
    if (!count)
        return last;
    struct node *node = node_create(run_sequence, 0, UNSET, count + 1);
    DUSK_SET(node, children[count], last);
    for (; steps != NIL; steps = cdr(steps), count--)
        DUSK_SET(node, children[count - 1], (struct node *)car(steps));
    return node;
}

value add_step(value steps, struct node *step) {
    return step ? cons((value)step, steps) : steps;
}

struct node *compile_each(struct scope *scope, node_function *run, value cells, bool is_tail) {
    struct node *node =
        node_create(run, get_line(cells), UNSET, get_list_length(get_line(cells), cells));
    for (unsigned i = 0; cells != NIL; i++, cells = cdr(cells))
        DUSK_SET(node, children[i], compile(scope, cells, is_tail && cdr(cells) == NIL));
    return node;
}

struct node *declare_unset(struct scope *scope, int line, value name) {
    struct variable *variable = add_variable(scope, line, name, reserve_slots(scope, line, 1));
    variable->is_boxed = variable->is_defined = true;
    return create_bind_node(variable->index, create_constant_node(UNSET), true);
}

struct node *compile_body(struct scope *scope, value cells, bool is_tail) {
    struct scope saved_scope = *scope;
    value steps = NIL;
    for (value cell = cells; cell != NIL; cell = cdr(cell)) {
        value form = car(cell);
        if (is_pair(form) && is_named(car(form), "define") && is_pair(cdr(form))) {
            value target = car(cdr(form)), name = is_pair(target) ? car(target) : target;
            steps = add_step(steps, declare_unset(scope, get_line(cell), name));
        }
    }
    for (; cdr(cells) != NIL; cells = cdr(cells))
        steps = add_step(steps, compile(scope, cells, false));
    struct node *node = create_sequence_node(steps, compile(scope, cells, is_tail));
    leave_block(scope, &saved_scope);
    return node;
}

static struct node *create_lambda_node(const struct scope *scope, struct code *code,
                                       struct node *body) {
    DUSK_SET(code, body, body);
    code->slot_count = scope->slot_count;
    struct node *node = node_create(run_lambda, 0, (value)code, scope->capture_count);
    for (const struct variable *capture = scope->captures; capture; capture = capture->next)
        DUSK_SET(node, children[capture->index],
                 create_variable_node(resolve_variable(scope->outer, capture->name)));
    return node;
}

struct node *compile_lambda(struct scope *outer, int line, value name, bool binds_own_name,
                            value parameters, value body) {
    struct scope scope = {outer, .slots_in_use = 1, .slot_count = 1};
    struct code *code = DUSK_NEW(code_type);
    DUSK_SET(code, name, name);
    if (binds_own_name)
        add_variable(&scope, line, name, 0);
    value steps = NIL;
    while (parameters != NIL) {
        code->has_rest = !is_pair(parameters);
        code->required += !code->has_rest;
        value parameter = code->has_rest ? parameters : car(parameters);
        parameters = code->has_rest ? NIL : cdr(parameters);
        const struct variable *duplicate = find_variable(scope.variables, parameter);
        if (duplicate && duplicate->index)
            raise_error(line, "%s is a parameter twice", describe_value(parameter));
        unsigned slot = reserve_slots(&scope, line, 1);
        steps = add_step(steps, declare_variable(&scope, line, parameter, slot, nullptr, body));
    }
    return create_lambda_node(&scope, code,
                              create_sequence_node(steps, compile_body(&scope, body, true)));
}

value compile_top_level(value cell) {
    struct scope scope = {.slots_in_use = 1, .slot_count = 1};
    struct code *code = DUSK_NEW(code_type);
    DUSK_SET(code, name, FALSE);
    return run_lambda(create_lambda_node(&scope, code, compile(&scope, cell, true)), nullptr);
}

static struct node *compile_name(struct scope *scope, int line, value name) {
    const struct variable *variable = resolve_variable(scope, name);
    if (variable && variable->is_boxed)
        return node_create_unary(run_unbox, line, name, create_variable_node(variable));
    if (variable)
        return create_variable_node(variable);
    if (get_symbol(name)->syntax)
        raise_error(line, "%s is a special form, and has no value", get_symbol_name(name));
    return node_create(run_global, line, name, 0);
}

static struct node *compile_call(struct scope *scope, int line, value form, bool is_tail) {
    struct node *node = compile_each(scope, is_tail ? run_tail_call : run_call, form, false);
    if (node->count > MAX_SLOT_COUNT)
        raise_error(line, "a call has over %d arguments", MAX_SLOT_COUNT - 1);
    node->line = line;
    node->is_tail = is_tail;
    value callee = node->children[0]->run == run_global ? get_symbol(car(form))->global : UNSET;
    if (is_kind(callee, PRIMITIVE)) {
        node->run = find_intrinsic((const struct primitive *)callee, node->count - 1) ?: node->run;
        DUSK_SET(node, datum, callee);
    }
    return node;
}

struct node *compile(struct scope *scope, value cell, bool is_tail) {
    value form = car(cell);
    int line = get_line(cell);
    if (is_kind(form, SYMBOL))
        return compile_name(scope, line, form);
    if (form == NIL)
        raise_error(line, "() is not a call: the empty list is '()");
    if (!is_pair(form))
        return create_constant_node(form);
    bool is_global = is_kind(car(form), SYMBOL) && !resolve_variable(scope, car(form));
    const struct syntax *syntax = is_global ? get_symbol(car(form))->syntax : nullptr;
    size_t operand_count = get_list_length(line, form) - 1;
    if (syntax && (operand_count < syntax->min_count || operand_count > syntax->max_count))
        raise_syntax_error(form);
    return syntax ? syntax->compile(scope, form, is_tail)
                  : compile_call(scope, line, form, is_tail);
}
