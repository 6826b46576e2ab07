// The runtime's macros work in C++ too.
#include <dusk.h>

namespace {

struct job {
    dusk_chan *results;
    long number;
};

void close_results(void *results) {
    dusk_chan_close(static_cast<dusk_chan *>(results));
}

void square(void *argument) {
    const job *given = static_cast<const job *>(argument);
    DUSK_DEFER(close_results, given->results);
    try {
        dusk_yield();
        throw long{given->number * given->number};
    } catch (const long &thrown) {
        dusk_chan_send(given->results, &thrown);
    }
}

} // namespace

int main() {
    const job given = {dusk_chan_new(sizeof(long), 1), 7};
    dusk_go_copy(square, &given);
    long result = 0;
    dusk_case cases[] = {DUSK_RECV(given.results, &result), DUSK_SEND(nullptr, &result)};
    const bool received = dusk_select(cases, 2) == 0 && result == 49;
    return received && !dusk_chan_recv(given.results, nullptr) ? 0 : 1;
}
