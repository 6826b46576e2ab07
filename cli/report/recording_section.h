/* The section of a report that covers its logs and traces. */
#pragma once

#include "cli/report/document.h"

void recording_section_add(GPtrArray *document, const GPtrArray *recordings,
                           const GPtrArray *warnings);
