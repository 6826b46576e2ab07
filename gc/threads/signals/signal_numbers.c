#include "gc/threads/signals/signal_numbers.h"

#include "base/options/options.h"

int signal_get_stop_number(void) {
    static volatile unsigned number; /* any thread may write it: all compute the same value */
    if (UNLIKELY(!AO_int_load(&number))) {
        option_freeze(&option_stop_signal,
                      "it can be set only before the first thread, sleep, signal "
                      "handler or collected object");
        AO_int_store(&number, (unsigned)option_get_stop_signal());
    }
    return (int)AO_int_load(&number);
}
