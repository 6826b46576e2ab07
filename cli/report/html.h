/* Renders a document as one self-contained HTML page without scripts. */
#pragma once

#include "cli/report/document.h"

void html_write(GString *out, const GPtrArray *document);
