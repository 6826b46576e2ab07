/* verify=1: checks each cycle's marking against a second marking with the world stopped, and finds
 * the layout and barrier errors that the compiler cannot. */
#pragma once

/* In the last pause. Prints a line for each error, and aborts if there is any. */
void verify_marking(void);
