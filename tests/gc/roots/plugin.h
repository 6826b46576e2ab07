/* A module that programs load with dlopen. It does not link dusk. */
#pragma once

enum plugin_root { PLUGIN_GLOBAL, PLUGIN_THREAD_LOCAL };

typedef void *volatile *plugin_root_function(enum plugin_root which);
plugin_root_function plugin_root;
