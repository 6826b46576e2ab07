/* Hiding a stop signal from the system call that it interrupted.
 *
 * Some calls fail with EINTR in spite of SA_RESTART (signal(7)). The interposed ones run in a
 * blocking region and get no signal. For the others, such as all of a host's that loaded dusk with
 * dlopen, the handler continues the call itself and gives the thread its result.
 *
 * The signal's frame does not hold the call's number, so this works only on x86-64, and where the
 * instructions before the call load that number as a constant. */
#pragma once

/* The last step of a handler whose signal the program must not notice. May wait for as long as the
 * call does, during which the thread can be stopped again. */
void syscall_restart(void *signal_context);

/* For a signal of the program's: the interrupted call must fail, even if a stop signal arrives as
 * this handler returns. */
void syscall_restart_forbid(void *signal_context);
