// C++ exceptions and panics on goroutines. tools_test.c builds this with each C++ runtime, as a
// program and as a plugin for late_runtime.c.
#include <dusk.h>

#include <atomic>
#include <cstring>
#include <exception>
#include <functional>
#include <mutex>
#include <string>
#include <unistd.h>

extern "C" {
#include "support/require.h"

// From without_tables.c, which has no landing pads.
void call_under_defer(void (*deferred)(void *), void *argument, void (*function)(void *));
void check_unwinding();
}

namespace {

constexpr long GOROUTINE_COUNT = 64;

void run_goroutines(void (*function)(long)) {
    struct task {
        void (*function)(long);
        long index;
        dusk_waitgroup *group;
    };
    dusk_waitgroup group{};
    dusk_waitgroup_add(&group, GOROUTINE_COUNT);
    const auto run_task = [](void *argument) {
        const auto *given = static_cast<const task *>(argument);
        given->function(given->index);
        dusk_waitgroup_done(given->group);
    };
    for (long index = 0; index < GOROUTINE_COUNT; index++) {
        const task copy{function, index, &group};
        dusk_go_copy(run_task, &copy);
    }
    dusk_waitgroup_wait(&group);
}

void wait_briefly() {
    dusk_sleep(50 * DUSK_MICROSECOND);
}

class scope_exit {
  public:
    explicit scope_exit(std::function<void()> at_exit) : action(std::move(at_exit)) {
    }
    ~scope_exit() {
        action();
    }

  private:
    std::function<void()> action;
};

void rethrow_after_waits(long index) {
    for (int round = 0; round < 10; round++) {
        REQUIRE(!std::current_exception() && std::uncaught_exceptions() == 0);
        try {
            try {
                const scope_exit check{[] {
                    wait_briefly();
                    REQUIRE(std::uncaught_exceptions() == 1);
                }};
                throw long{index};
            } catch (...) {
                try {
                    throw "nested";
                } catch (const char *) {
                    wait_briefly();
                }
                dusk_yield();
                throw;
            }
        } catch (const long &thrown) {
            REQUIRE(thrown == index);
        }
        wait_briefly();
    }
}

// More goroutines than max_threads are in a catch block at once, so pinning them would deadlock.
dusk_waitgroup barrier;

void wait_for_all_in_catch(long index) {
    try {
        throw long{index};
    } catch (const long &thrown) {
        dusk_waitgroup_done(&barrier);
        dusk_waitgroup_wait(&barrier);
        REQUIRE(thrown == index && std::current_exception());
    }
}

std::atomic<int> initialization_count;

void initialize_static(long) {
    static const pid_t thread = [] {
        const pid_t before = gettid();
        wait_briefly();
        REQUIRE(gettid() == before);
        if (++initialization_count < 3)
            throw 0L;
        return before;
    }();
    REQUIRE(thread && initialization_count == 3);
}

void retry_static(long index) {
    try {
        initialize_static(index);
    } catch (long) {
        REQUIRE(index >= 0 && std::uncaught_exceptions() == 0);
    }
}

template <typename Function> bool recover_from(Function function, dusk_panic_info *info = nullptr) {
    return dusk_recover([](void *argument) { (*static_cast<Function *>(argument))(); }, &function,
                        info);
}

void append_d(void *trace) {
    *static_cast<std::string *>(trace) += 'd';
}

void append_c(void *trace) {
    *static_cast<std::string *>(trace) += 'c';
}

void panic_under_destructor(void *argument) {
    auto &trace = *static_cast<std::string *>(argument);
    const scope_exit outer{[&] {
        wait_briefly();
        trace += std::uncaught_exceptions() == 1 ? 'b' : '?';
    }};
    DUSK_DEFER(append_d, &trace);
    const scope_exit inner{[&] { trace += 'a'; }};
    dusk_chan_close(nullptr);
}

void unwind_mixed_frames(long) {
    std::string trace;
    dusk_panic_info info{};
    REQUIRE(recover_from(
        [&] {
            const scope_exit last{[&] { trace += 'e'; }};
            call_under_defer(append_c, &trace, panic_under_destructor);
        },
        &info));
    REQUIRE_THAT(trace == "adbce", "%s", trace.c_str());
    REQUIRE(std::strstr(info.message, "NULL channel") && std::uncaught_exceptions() == 0);
}

void panic_through_catch_all(long index) {
    std::string trace;
    REQUIRE(recover_from([&] {
        const scope_exit last{[&] { trace += 'b'; }};
        try {
            dusk_panic("in try");
        } catch (const std::exception &) {
            trace += '?';
        } catch (...) {
            wait_briefly();
            trace += 'a';
            if (index % 2)
                throw;
        }
        trace += '?';
    }));
    REQUIRE_THAT(trace == "ab", "%s", trace.c_str());
    rethrow_after_waits(index);
}

void panic_in_catch_block(long index) {
    REQUIRE(recover_from([] {
        try {
            throw 1L;
        } catch (long) {
            dusk_panic("in catch");
        }
    }));
    rethrow_after_waits(index);
}

void recover_in_catch_block(long index) {
    try {
        throw long{index};
    } catch (const long &thrown) {
        const std::exception_ptr caught = std::current_exception();
        int handler_count = 0;
        REQUIRE(recover_from([&] {
            try {
                dusk_panic("in try");
            } catch (...) {
                wait_briefly();
                handler_count++;
                if (index % 2)
                    throw;
            }
        }));
        REQUIRE(handler_count == 1 && std::current_exception() == caught && thrown == index);
    }
    rethrow_after_waits(index);
}

void panic_in_catch_all(long index) {
    std::string trace;
    dusk_panic_info info{};
    REQUIRE(recover_from(
        [&] {
            const scope_exit last{[&] { trace += 'a'; }};
            try {
                dusk_panic("first");
            } catch (...) {
                dusk_panic("second");
            }
        },
        &info));
    REQUIRE(trace == "a" && std::strcmp(info.message, "second") == 0);
    rethrow_after_waits(index);
}

void throw_in_catch_all(long index) {
    std::string trace;
    REQUIRE(!recover_from([&] {
        DUSK_DEFER(append_d, &trace);
        try {
            DUSK_DEFER(append_c, &trace);
            try {
                dusk_panic("in try");
            } catch (...) {
                throw long{index};
            }
        } catch (long thrown) {
            trace += thrown == index && std::uncaught_exceptions() == 0 ? 'a' : '?';
        }
    }));
    REQUIRE_THAT(trace == "cad", "%s", trace.c_str());
    rethrow_after_waits(index);
}

void throw_through_dusk(long index) {
    dusk_once once{};
    long caught = -1;
    try {
        const auto call_once = [&] {
            dusk_once_call(
                &once, [](void *value) { throw long{*static_cast<long *>(value)}; }, &index);
        };
#ifdef STATIC_UNWINDER // with one, no exception can pass through glibc's pthread_once
        recover_from(call_once);
#else
        std::once_flag flag;
        recover_from([&] { std::call_once(flag, call_once); });
#endif
    } catch (long thrown) {
        caught = thrown;
    }
    REQUIRE(caught == index && once.done && dusk_mutex_try_lock(&once.mutex));
    dusk_waitgroup_done(&barrier); // a goroutine that is still pinned exhausts the threads here
    dusk_waitgroup_wait(&barrier);
}

std::recursive_mutex recursive_mutex;

void panic_under_lock(long) {
    REQUIRE(recover_from([] {
        const std::lock_guard guard(recursive_mutex);
        wait_briefly();
        dusk_panic("under the lock");
    }));
}

// As a plugin, this runs under dlopen's lock.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization,cert-err58-cpp): the lambda is noexcept.
const bool has_waited_in_constructor = []() noexcept {
    const pid_t thread = gettid();
    for (int round = 0; round < 10; round++)
        wait_briefly();
    return gettid() == thread;
}();

// Another thread panics while this one holds dlopen's lock, before the runtime is registered.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization,cert-err58-cpp): the lambda is noexcept.
const bool has_recovered_in_constructor = []() noexcept {
    static bool has_recovered;
    static dusk_waitgroup group;
    dusk_waitgroup_add(&group, 1);
    const auto recover_once = [](void *) {
        has_recovered = recover_from([] { dusk_panic("under dlopen"); });
        dusk_waitgroup_done(&group);
    };
    dusk_go(recover_once, nullptr);
    dusk_waitgroup_wait(&group);
    return has_recovered;
}();

} // namespace

void check_unwinding() {
    REQUIRE(has_waited_in_constructor && has_recovered_in_constructor);
    run_goroutines(unwind_mixed_frames);
    run_goroutines(rethrow_after_waits);
    unwind_mixed_frames(0);
    run_goroutines(panic_through_catch_all);
    run_goroutines(panic_in_catch_block);
    run_goroutines(recover_in_catch_block);
    run_goroutines(panic_in_catch_all);
    run_goroutines(throw_in_catch_all);
    run_goroutines(retry_static);
    run_goroutines(panic_under_lock);
    for (auto *function : {wait_for_all_in_catch, throw_through_dusk}) {
        dusk_waitgroup_add(&barrier, GOROUTINE_COUNT);
        run_goroutines(function);
    }
}

int main() {
    check_unwinding();
}
