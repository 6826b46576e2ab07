#include "gc/case_runner.h"

PROGRAM(why_alive, "why-alive")
