#include "gc/case_runner.h"

PROGRAM(containers, "containers-cases")
