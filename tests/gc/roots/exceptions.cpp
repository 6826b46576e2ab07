// A C++ exception object is a root while it exists.
#include <cstdlib>
#include <cstring>
#include <exception>
#include <new>
#include <sys/resource.h>
#include <vector>

#include <dusk.h>

extern "C" {
#include "case.h"
}

namespace {

dusk_weak *weaks[300];

template <size_t PaddingBytes> struct Error {
    char padding[PaddingBytes];
    void *object;
};

template <size_t PaddingBytes> [[noreturn]] NOT_INLINED void throw_object(size_t index) {
    struct Thrown : Error<PaddingBytes> {
        explicit Thrown(size_t weak_index) {
            weaks[weak_index] = dusk_weak_new(this->object = dusk_gc_malloc(64));
        }
    };
    throw Thrown(index);
}

NOT_INLINED void clear_stack() {
    char frame[16384];
    explicit_bzero(frame, sizeof frame);
}

NOT_INLINED bool is_referent_alive(size_t index) {
    return dusk_weak_get(weaks[index]) != nullptr;
}

bool survives_cycle(size_t index) {
    clear_stack();
    dusk_collect();
    return is_referent_alive(index);
}

struct CheckDuringUnwinding {
    ~CheckDuringUnwinding() {
        REQUIRE(survives_cycle(0));
    }
};

template <size_t PaddingBytes> void check_lifetime() {
    try {
        CheckDuringUnwinding check;
        throw_object<PaddingBytes>(0);
    } catch (const Error<PaddingBytes> &) {
        REQUIRE(survives_cycle(0));
    }
    REQUIRE(!survives_cycle(0));
}

} // namespace

extern "C" void check_thrown_exceptions(), check_stored_exceptions(), check_bad_alloc(),
    check_emergency_pool();

// The first exception is allocated before the collector starts.
void check_thrown_exceptions() {
    check_lifetime<8>();
    check_lifetime<1 << 20>();
}

void check_stored_exceptions() {
    std::vector<std::exception_ptr> stored;
    for (size_t i = 0; i < std::size(weaks); i++) {
        try {
            throw_object<8>(i);
        } catch (...) {
            stored.push_back(std::current_exception());
        }
    }
    for (size_t i = 0; i < std::size(weaks); i++) {
        REQUIRE(survives_cycle(i));
        stored[i] = nullptr;
        REQUIRE(!survives_cycle(i));
    }
}

static void exhaust_malloc() {
    const rlimit limit = {0, 0};
    REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
    for (size_t size = 1024; size; size -= 8)
        for (void *volatile block = &size; block;)
            block = malloc(size);
}

// Larger than a block of dusk's reserve, so only the C++ runtime's emergency pool can hold it.
void check_emergency_pool() {
    exhaust_malloc();
    size_t caught_bytes = 0;
    try {
        throw Error<2048>{};
    } catch (const Error<2048> &error) {
        caught_bytes = sizeof error.padding;
    }
    REQUIRE(caught_bytes == 2048);
}

// More exceptions than the reserve has blocks, so each block must be reused.
void check_bad_alloc() {
    exhaust_malloc();
    int caught_count = 0;
    for (int i = 0; i < 200; i++) {
        try {
            throw std::bad_alloc();
        } catch (const std::bad_alloc &) {
            caught_count++;
        }
    }
    REQUIRE(caught_count == 200);
}
