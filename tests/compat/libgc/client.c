#include "client.h"

#include <ucontext.h>

enum { TOKEN_WORDS = 3, STACK_SIZE = 1 << 19 };

void *token_create(uintptr_t number) {
    uintptr_t *token = GC_MALLOC_ATOMIC(TOKEN_WORDS * sizeof *token);
    for (size_t i = 0; i < TOKEN_WORDS; i++)
        token[i] = number + i;
    return token;
}

void token_check(const void *token, uintptr_t number) {
    for (size_t i = 0; i < TOKEN_WORDS; i++)
        REQUIRE_THAT(((const uintptr_t *)token)[i] == number + i, "token %zu", (size_t)number);
}

struct link_set *link_set_create(void) {
    static struct link_set *sets[8];
    static size_t count;
    GC_INIT();
    REQUIRE(count < 8 && (sets[count] = calloc(1, sizeof **sets)));
    return sets[count++];
}

void *link_set_register(struct link_set *link_set, size_t index, void *object) {
    link_set->links[index] = object;
    REQUIRE(GC_general_register_disappearing_link(&link_set->links[index], object) == GC_SUCCESS);
    return object;
}

size_t link_set_count_cleared(const struct link_set *link_set) {
    size_t count = 0;
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        count += !link_set->links[i];
    return count;
}

void *read_link(void *link) {
    return *(void **)link;
}

void make_garbage(size_t bytes) {
    for (size_t allocated_bytes = 0; allocated_bytes < bytes; allocated_bytes += 64) {
        token_create(-allocated_bytes);
        memset(GC_MALLOC(24), 0x55, 24);
    }
}

void collect_and_overwrite(void) {
    GC_gcollect();
    make_garbage(MIB / 4);
}

static void *set_bottom(void *base) {
    GC_set_stackbottom(nullptr, base);
    return nullptr;
}

static void (*fiber_callback)(void);

static void hold_tokens(void) {
    void *volatile tokens[OBJECT_COUNT];
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        tokens[i] = token_create(i);
    fiber_callback();
    for (size_t i = 0; i < OBJECT_COUNT; i++)
        token_check(tokens[i], i);
}

void hold_tokens_on_fiber(void (*callback)(void)) {
    struct GC_stack_base thread_base;
    ucontext_t caller, fiber;
    char *stack = malloc(STACK_SIZE);
    REQUIRE(stack && getcontext(&fiber) == 0 && GC_get_my_stackbottom(&thread_base));
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    fiber.uc_link = &caller;
    fiber_callback = callback;
    makecontext(&fiber, hold_tokens, 0);
    GC_call_with_alloc_lock(set_bottom, &(struct GC_stack_base){stack + STACK_SIZE});
    swapcontext(&caller, &fiber);
    GC_call_with_alloc_lock(set_bottom, &thread_base);
    free(stack);
}
