/* A frame for unwinding.cpp. It is compiled without -fexceptions, so it has no landing pad. */
#include <dusk.h>

void call_under_defer(void (*deferred)(void *), void *argument, void (*function)(void *));

void call_under_defer(void (*deferred)(void *), void *argument, void (*function)(void *)) {
    DUSK_DEFER(deferred, argument);
    function(argument);
}
