/* A small HTTP/1.1 server, with a goroutine for each connection. */
#pragma once

/* Listens on 127.0.0.1, and serves in the background. Port 0 selects a free port. Returns the port,
 * or -1 with errno. */
[[nodiscard]] int http_start(int port);
