/* `go`, channels and select, implemented on dusk's. A channel's elements are values, and the
 * collector finds the tagged pointers among them. */
#include <stdckdint.h>

#include "compile.h"
#include "list.h"
#include "primitive.h"
#include "print.h"
#include "scheme.h"

/* Address space: only the part that a goroutine uses takes memory. */
constexpr size_t STACK_SIZE_BYTES = 16 << 20;

constexpr size_t MAX_CLAUSE_COUNT = 64;
constexpr size_t MAX_CHANNEL_CAPACITY = 1 << 24;

struct channel {
    enum kind kind;
    DUSK_PTR(dusk_chan) chan;
};
DUSK_TYPE(channel_type, struct channel, chan);

struct task {
    value procedure;
    int line;
};

static void (*report_error)(int line, const char *message);

static void run_task(void *argument) {
    const struct task *task = argument;
    apply_on_new_stack(task->line, &task->procedure, 1);
}

static void start_task(void *argument) {
    const struct task *task = argument;
    struct dusk_panic_info panic;
    if (dusk_recover(run_task, argument, &panic))
        report_error((int)(intptr_t)panic.value ?: task->line, panic.message);
}

static value run_go(const struct node *node, struct frame *frame) {
    struct task task = {evaluate(node->children[0], frame), node->line};
    struct dusk_go_options options = {STACK_SIZE_BYTES, sizeof task, .private_stack = true};
    dusk_go_with(start_task, &task, &options);
    return UNSPECIFIED;
}

static struct node *compile_go(struct scope *scope, value form, bool) {
    int line = get_line(form);
    return node_create_unary(run_go, line, UNSET,
                             compile_lambda(scope, line, FALSE, false, NIL, cdr(form)));
}

static dusk_chan *get_chan(int line, value v) {
    if (!is_kind(v, CHANNEL))
        raise_error(line, "expected a channel, got %s", describe_value(v));
    return ((const struct channel *)v)->chan;
}

/* Only the main goroutine receives from this, so a deadlock is raised as an error where it waits.
 */
static dusk_chan *deadlock_channel;
static uint64_t main_goroutine_id;

static bool notify_deadlock(void) {
    return dusk_chan_try_send(deadlock_channel, nullptr) == DUSK_CHAN_OK;
}

/* `cases` has capacity for count + 1 cases. Returns -1 at the deadline. */
static int wait_for_case(int line, dusk_case *cases, size_t count, int64_t deadline) {
    cases[count] = (dusk_case)DUSK_RECV(
        dusk_goroutine_id() == main_goroutine_id ? deadlock_channel : nullptr, nullptr);
    int chosen = dusk_select_until(cases, count + 1, deadline);
    if (chosen == (int)count)
        raise_error(line, "deadlock: every goroutine is waiting");
    if (chosen >= 0 && cases[chosen].is_send && !cases[chosen].open)
        raise_error(line, "the channel is closed");
    return chosen;
}

static value make_channel(struct frame *call) {
    size_t capacity = call->count > 1 ? get_index_argument(call, 1, MAX_CHANNEL_CAPACITY + 1) : 0;
    struct channel *channel = DUSK_NEW(channel_type);
    channel->kind = CHANNEL;
    DUSK_SET(channel, chan, dusk_chan_new(sizeof(value), capacity));
    return (value)channel;
}

static value send_value(struct frame *call) {
    dusk_case cases[2] = {DUSK_SEND_IF_OPEN(get_chan(call->line, call->slots[1]), &call->slots[2])};
    wait_for_case(call->line, cases, 1, DUSK_NEVER);
    return UNSPECIFIED;
}

static value receive_value(struct frame *call) {
    value v;
    dusk_case cases[2] = {DUSK_RECV(get_chan(call->line, call->slots[1]), &v)};
    wait_for_case(call->line, cases, 1, DUSK_NEVER);
    return cases[0].open ? v : END_OF_FILE;
}

static value close_channel(struct frame *call) {
    if (!dusk_chan_try_close(get_chan(call->line, call->slots[1])))
        raise_error(call->line, "the channel is closed");
    return UNSPECIFIED;
}

static int64_t compute_deadline(int line, value milliseconds) {
    int64_t duration_ns;
    if (!is_integer(milliseconds) || get_integer(milliseconds) < 0)
        raise_error(line, "expected a count of milliseconds, got %s", describe_value(milliseconds));
    if (ckd_mul(&duration_ns, get_integer(milliseconds), DUSK_MILLISECOND))
        return DUSK_NEVER;
    return dusk_after(duration_ns);
}

static value sleep_milliseconds(struct frame *call) {
    dusk_sleep_until(compute_deadline(call->line, call->slots[1]));
    return UNSPECIFIED;
}

/* A select's children are its clauses, which are never run themselves, and have these children. */
enum { BODY, SUBJECT, SENT };
enum clause_kind { RECEIVE, SEND, AFTER };

[[gnu::noinline]] static const struct node *select_clause(const struct node *node,
                                                          struct frame *frame) {
    if ((uintptr_t)__builtin_frame_address(0) < frame->stack_limit)
        raise_error(node->line, "recursion is too deep");
    dusk_case cases[MAX_CLAUSE_COUNT + 1];
    value values[MAX_CLAUSE_COUNT];
    size_t count = 0;
    int64_t deadline = DUSK_NEVER;
    for (unsigned i = 0; i < node->count; i++) {
        const struct node *clause = node->children[i];
        value subject = evaluate(clause->children[SUBJECT], frame);
        if (clause->datum == make_integer(AFTER)) {
            deadline = compute_deadline(clause->line, subject);
            continue;
        }
        cases[count++] = (dusk_case)DUSK_RECV(get_chan(clause->line, subject), &values[i]);
        cases[i].is_send = cases[i].may_be_closed = clause->datum == make_integer(SEND);
        values[i] = cases[i].is_send ? evaluate(clause->children[SENT], frame) : UNSET;
    }
    int case_index = wait_for_case(node->line, cases, count, deadline);
    if (case_index < 0)
        return node->children[node->count - 1];
    const struct node *chosen = node->children[case_index];
    if (chosen->datum == make_integer(RECEIVE))
        frame->slots[chosen->index] = cases[case_index].open ? values[case_index] : END_OF_FILE;
    return chosen;
}

static value run_select(const struct node *node, struct frame *frame) {
    return evaluate(select_clause(node, frame)->children[BODY], frame);
}

static struct node *compile_clause(struct scope *scope, value form, value cell, bool is_tail) {
    int line = get_line(cell);
    if (get_list_length(line, car(cell)) < 2)
        raise_syntax_error(form);
    value head = car(car(cell)), body = cdr(car(cell)), steps = NIL;
    size_t head_length = is_pair(head) ? get_list_length(line, head) : 0;
    bool is_else = is_named(head, "else");
    enum clause_kind kind = AFTER;
    if (head_length == 3 && (is_named(car(head), "receive") || is_named(car(head), "send")))
        kind = is_named(car(head), "send") ? SEND : RECEIVE;
    else if (cdr(cell) != NIL || !(is_else || (head_length == 2 && is_named(car(head), "after"))))
        raise_syntax_error(form);

    struct scope saved_scope = *scope;
    struct node *clause = node_create(nullptr, line, make_integer(kind), SENT + 1);
    DUSK_SET(clause, children[SUBJECT],
             is_else ? create_constant_node(make_integer(0)) : compile(scope, cdr(head), false));
    if (kind == SEND)
        DUSK_SET(clause, children[SENT], compile(scope, cdr(cdr(head)), false));
    if (kind == RECEIVE) {
        clause->index = reserve_slots(scope, line, 1);
        steps = add_step(steps, declare_variable(scope, line, car(cdr(cdr(head))), clause->index,
                                                 nullptr, body));
    }
    DUSK_SET(clause, children[BODY],
             create_sequence_node(steps, compile_body(scope, body, is_tail)));
    leave_block(scope, &saved_scope);
    return clause;
}

static struct node *compile_select(struct scope *scope, value form, bool is_tail) {
    struct node *node =
        node_create(run_select, get_line(form), UNSET, get_list_length(0, cdr(form)));
    unsigned i = 0;
    for (value cell = cdr(form); cell != NIL; cell = cdr(cell), i++)
        DUSK_SET(node, children[i], compile_clause(scope, form, cell, is_tail));
    return node;
}

void scheme_start_goroutines(void (*report)(int line, const char *message)) {
    static const struct primitive primitives[] = {
        PRIMITIVE_ENTRY("make-channel", make_channel, 0, 1),
        PRIMITIVE_ENTRY("send", send_value, 2, 2),
        PRIMITIVE_ENTRY("receive", receive_value, 1, 1),
        PRIMITIVE_ENTRY("close-channel", close_channel, 1, 1),
        PRIMITIVE_ENTRY("sleep", sleep_milliseconds, 1, 1),
        END_OF_PRIMITIVES,
    };
    static const struct syntax go = {"go", compile_go, 1, SIZE_MAX, "(go body...)"};
    static const struct syntax select = {
        "select", compile_select, 1, MAX_CLAUSE_COUNT,
        "up to 64 of ((receive channel name) body...) and ((send channel form) body...), "
        "of which the last may be ((after milliseconds) body...) or (else body...)"};
    deadlock_channel = dusk_chan_new(0, 0);
    main_goroutine_id = dusk_goroutine_id();
    dusk_set_deadlock_hook(notify_deadlock);
    report_error = report;
    define_primitives(primitives);
    define_syntax(&go);
    define_syntax(&select);
}
