/* The charts of the series of one suite. */
#pragma once

#include "cli/formats/result_file.h"
#include "cli/report/document.h"

void result_charts_add(struct section *section, const struct series *first,
                       const struct series *end);
