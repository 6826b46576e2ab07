/* Reporting the overflow of a goroutine's stack. */
#pragma once

/* Any other SIGSEGV goes to the program's action. */
void overflow_install_handler(void);
