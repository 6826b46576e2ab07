#pragma once

/* Prints the suites, workloads and implementations to standard output. */
void listing_print(void);
