/* The sections of a report that cover one saved result of `dusk bench`. */
#pragma once

#include "cli/formats/result_file.h"
#include "cli/report/document.h"

void result_section_add(GPtrArray *document, const char *name, const struct result_file *file);
