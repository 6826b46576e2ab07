/* The duration argument of the stress tests. */
#pragma once

/* `text` is a positive integer, or "soak" for DUSK_SOAK_SECONDS, which defaults to 600. Any other
 * text exits with an error message. */
long duration_parse_seconds(const char *text);
