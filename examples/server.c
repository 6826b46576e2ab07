/* Runs the HTTP server of http.c until it is killed.
 *
 *     server [PORT]
 */
#include <dusk.h>
#include <stdio.h>

#include "arguments.h"
#include "http.h"

int main(int argc, char **argv) {
    long requested_port = argc > 1 ? parse_integer_argument("PORT", argv[1], 0, 65535) : 8080;
    int port = http_start((int)requested_port);
    if (port < 0)
        err(1, "cannot listen on port %ld", requested_port);
    printf("Listening on http://127.0.0.1:%d/\n", port);
    fflush(stdout);
    dusk_sleep_until(DUSK_NEVER);
    return 0;
}
