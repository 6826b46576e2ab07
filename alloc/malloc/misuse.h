/* Fatal errors for a pointer that malloc did not return, or that is already free. */
#pragma once

#include "base/common.h"

[[noreturn]] void misuse_report_double_free(const void *block);

/* Reports what the pointer refers to. function_name is the function that received it. */
[[noreturn]] void misuse_report_bad_pointer(const char *function_name, const void *pointer);

/* Aborts unless block is the start of a block that its span counts as allocated. */
void misuse_check_in_use(const char *function_name, const void *block);
