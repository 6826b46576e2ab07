/* Runs each case of each program. See case.h. */
#include "case_runner.h"

PROGRAM(races, "gc-races")
PROGRAM(shared_library, "gc-shared")
PROGRAM(embedding, "gc-embedding")
PROGRAM(finalizers, "gc-finalizers")
PROGRAM(static_library, "gc-static")
PROGRAM(static_program, "gc-all-static")
PROGRAM(with_dusk_malloc, "gc-with-malloc")
PROGRAM(exceptions, "gc-exceptions")
PROGRAM(unreadable_pages, "gc-unreadable")
PROGRAM(starting, "gc-starting")
PROGRAM(dlopen_host, "gc-host")
PROGRAM(address_sanitizer, "gc-asan")
