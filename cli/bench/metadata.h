/* The metadata of a saved result. */
#pragma once

#include "cli/formats/result_file.h"

/* Records the command line, the machine, dusk's build and the settings in the environment. */
void metadata_collect(struct result_file *file, char **argv);
