/* Replaces only the two basic forms. The standard defines the other unaligned ones by them. */
#include <cstdlib>
#include <new>

extern "C" {
#include "support/require.h"
}

namespace {
constexpr size_t header_bytes = 16;
int new_count;
int delete_count;
} // namespace

__attribute__((noinline)) void *operator new(size_t size) {
    new_count++;
    char *allocation = static_cast<char *>(std::malloc(size + header_bytes));
    return allocation + header_bytes;
}

__attribute__((noinline)) void operator delete(void *block) noexcept {
    delete_count++;
    std::free(static_cast<char *>(block) - header_bytes);
}

/* NOLINTBEGIN(clang-analyzer-unix.*): it follows new into malloc, but not delete into free. */
int main() {
    operator delete(operator new(100, std::nothrow), 100);
    operator delete(operator new(100), std::nothrow);
    operator delete[](operator new[](100));
    operator delete[](operator new[](100), 100);
    operator delete[](operator new[](100, std::nothrow), std::nothrow);
    REQUIRE(new_count == 5 && delete_count == 5);
}
/* NOLINTEND(clang-analyzer-unix.*) */
