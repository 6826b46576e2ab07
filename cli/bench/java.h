/* Compiles the Java ports and builds the JVM's command line. */
#pragma once

#include "cli/bench/configuration.h"
#include "cli/bench/process.h"

/* Compiles into a temporary directory, which is removed at exit. */
[[nodiscard]] bool java_compile(const char *javac, unsigned timeout_seconds,
                                struct process_result *result);

/* Stores in `argv` the arguments between `java` and the workload's own. The strings are valid
 * until the next call. */
void java_add_options(const char **argv, const char *collector,
                      const struct configuration *configuration);
