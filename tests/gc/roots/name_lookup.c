/* getaddrinfo_a. The name is numeric, so no query is sent. */
#include <netdb.h>
#include <signal.h>

#ifdef __GLIBC__

#include "roots/libc_calls.h"

static atomic_int callback_count;

static void check_result(union sigval value) {
    struct gaicb *block = value.sival_ptr;
    REQUIRE(watch_is_alive(watched) && gai_error(block) == 0 &&
            block->ar_result->ai_family == AF_INET);
    freeaddrinfo(block->ar_result);
    callback_count++;
}

/* The control block is a byte block, so it does not keep the name alive. */
static void begin_lookup(void) {
    static const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST};
    char *volatile name = create_watched_string("127.0.0.1");
    struct gaicb *block = create_watched_block(sizeof *block);
    *block = (struct gaicb){.ar_name = name, .ar_request = &hints};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_value.sival_ptr = block};
    event.sigev_notify_function = check_result;
    REQUIRE(getaddrinfo_a(GAI_NOWAIT, &block, 1, &event) == 0 && name);
}

CASE(an_asynchronous_lookup_keeps_its_memory_until_its_callback) {
    for (int i = 1; i <= 50; i++) {
        call_and_scrub(begin_lookup);
        collect_until(&callback_count, i);
    }
    collect_until_freed();
}

#endif
