/* The cases of exceptions.cpp. */
#include "case.h"

void check_thrown_exceptions(void), check_stored_exceptions(void), check_bad_alloc(void),
    check_emergency_pool(void);

CASE(an_exception_is_a_root_from_its_construction_until_its_handler_ends) {
    check_thrown_exceptions();
}

CASE(an_exception_is_a_root_while_an_exception_ptr_holds_it) {
    check_stored_exceptions();
}

CASE(exceptions_can_be_thrown_when_malloc_fails) {
    check_bad_alloc();
}

CASE(a_large_exception_uses_the_emergency_pool_of_the_runtime) {
    check_emergency_pool();
}
