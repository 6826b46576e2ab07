/* The 20 forms of new and delete, as a program and as a plugin. */
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <initializer_list>
#include <malloc.h>
#include <new>

extern "C" {
#include "support/scenario.h"
void run_in_plugin();
}

namespace {

constexpr std::align_val_t large_alignment{512};
volatile size_t impossible_size = SIZE_MAX / 4;
int handler_calls;
int live_exceptions;

struct handler_exception : std::bad_alloc {
    handler_exception() noexcept {
        live_exceptions++;
    }
    handler_exception(const handler_exception &other) noexcept : std::bad_alloc(other) {
        live_exceptions++;
    }
    ~handler_exception() override {
        live_exceptions--;
    }
};

/* glibc would give 24 bytes for one, and more than 512 for the aligned one. */
void *require_small(void *block) {
    REQUIRE(malloc_usable_size(block) == 8);
    return block;
}

void *require_aligned(void *block) {
    REQUIRE(reinterpret_cast<uintptr_t>(block) % 512 == 0 && malloc_usable_size(block) == 512);
    return block;
}

void every_form() {
    size_t before = mallinfo2().uordblks;
    operator delete(require_small(operator new(0)));
    operator delete(require_small(operator new(1)), 1);
    operator delete(require_small(operator new(1, std::nothrow)), std::nothrow);
    operator delete[](require_small(operator new[](1)));
    operator delete[](require_small(operator new[](1)), 1);
    operator delete[](require_small(operator new[](1, std::nothrow)), std::nothrow);
    operator delete(require_aligned(operator new(1, large_alignment)), large_alignment);
    operator delete(require_aligned(operator new(1, large_alignment)), 1, large_alignment);
    operator delete(require_aligned(operator new(1, large_alignment, std::nothrow)),
                    large_alignment, std::nothrow);
    operator delete[](require_aligned(operator new[](1, large_alignment)), large_alignment);
    operator delete[](require_aligned(operator new[](1, large_alignment)), 1, large_alignment);
    operator delete[](require_aligned(operator new[](1, large_alignment, std::nothrow)),
                      large_alignment, std::nothrow);
    operator delete(nullptr);
    REQUIRE(mallinfo2().uordblks == before);
}

using form = void *(*)();

/* NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): none of them succeeds. */
constexpr form throwing_forms[] = {
    []() noexcept(false) { return operator new(impossible_size); },
    []() noexcept(false) { return operator new[](impossible_size); },
    []() noexcept(false) { return operator new(impossible_size, large_alignment); },
    []() noexcept(false) { return operator new[](impossible_size, large_alignment); },
};

constexpr form nothrow_forms[] = {
    [] { return operator new(impossible_size, std::nothrow); },
    [] { return operator new[](impossible_size, std::nothrow); },
    [] { return operator new(impossible_size, large_alignment, std::nothrow); },
    [] { return operator new[](impossible_size, large_alignment, std::nothrow); },
};
/* NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks) */

bool does_throw(form call) {
    try {
        call();
    } catch (const std::bad_alloc &) {
        return true;
    }
    return false;
}

void uninstall_at_the_third_call() {
    if (++handler_calls == 3)
        std::set_new_handler(nullptr);
}

void throw_at_the_third_call() {
    if (++handler_calls == 3)
        throw handler_exception();
}

void failure() {
    for (std::new_handler handler : {uninstall_at_the_third_call, throw_at_the_third_call}) {
        for (int i = 0; i < 8; i++) {
            handler_calls = 0;
            std::set_new_handler(handler);
            REQUIRE_THAT(i < 4 ? does_throw(throwing_forms[i]) : !nothrow_forms[i - 4](), "form %d",
                         i);
            REQUIRE(handler_calls == 3 && live_exceptions == 0 && !std::uncaught_exceptions());
        }
    }
    std::set_new_handler(nullptr);
}

void *chain;
void *reserve;

void *fill_the_heap() {
    for (size_t size = 1 << 16; size >= sizeof chain; size -= size > 512 ? size / 16 : 8)
        while (void *block = operator new(size, std::nothrow))
            chain = new (block) void *(chain);
    return operator new(sizeof chain);
}

/* Under a heap_limit. Not one block of any size is left when it throws. */
void exhaustion() {
    REQUIRE_THAT(!std::malloc(1 << 26), "there is no heap_limit, so this would fill the machine");
    reserve = operator new(1 << 20);
    REQUIRE(does_throw(fill_the_heap));
    std::set_new_handler([] { operator delete(reserve); });
    operator delete(operator new(1000));
    std::set_new_handler(nullptr);
    while (void *block = chain) {
        chain = *static_cast<void **>(block);
        operator delete(block);
    }
}

} // namespace

/* The heap runs out before anything else has looked for the C++ runtime. */
void run_in_plugin() {
    exhaustion();
    every_form();
    failure();
}

SCENARIO_MAIN(SCENARIO(every_form), SCENARIO(failure), SCENARIO(exhaustion))
