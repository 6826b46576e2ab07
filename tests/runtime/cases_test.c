/* Runs each case of each program. See gc/case.h. */
#include "gc/case_runner.h"

PROGRAM(one_processor, "runtime-1")
PROGRAM(four_processors, "runtime-4")
PROGRAM(static_program, "runtime-static")
PROGRAM(scheduler, "runtime-scheduler")
PROGRAM(disturbed, "runtime-deadlines")
PROGRAM(quota, "runtime-quota")
