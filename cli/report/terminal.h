/* Renders a document's notes and tables as plain text. */
#pragma once

#include "cli/report/document.h"

void terminal_write(GString *out, const GPtrArray *document);
