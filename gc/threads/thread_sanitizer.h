/* Pauses under ThreadSanitizer.
 *
 * A thread must not stop inside the sanitizer's code: it may hold locks that the stopper needs, and
 * cannot report the pause to the sanitizer. The sanitizer itself defers a signal until the thread
 * next calls it, so a thread in a system call would never acknowledge. The stop signal therefore
 * goes straight to dusk. Only one that interrupts the sanitizer's code is passed to it, as
 * DEFERRAL_SIGNAL, and when the sanitizer delivers that, the stop signal is raised again.
 *
 * The stopper resends its signal at each poll, for a thread that computes or blocks without such a
 * call. A thread that stays in that code may be waiting for a stopped one, and the pause times out.
 */
#pragma once

#include <dusk/mutator.h>
#include <signal.h>

/* Call it once, before the stop signal is first sent. */
void thread_sanitizer_install_handler(void);

/* Whether the signal interrupted the sanitizer's code. */
bool thread_sanitizer_is_interrupted(const void *signal_context);

/* For the stop signal's handler. Returns true if the signal will be raised again later. */
bool thread_sanitizer_defer_signal(const siginfo_t *information, void *signal_context);

/* A pause orders what threads did before it with what they do after, and so an object's last use
 * with its slot's next. These report that order: as a thread stops or blocks, in the pause, and as
 * a thread resumes or attaches. */
void thread_sanitizer_note_stop(void);
void thread_sanitizer_note_pause(void);
void thread_sanitizer_note_resumption(void);

/* The sanitizer crashes on a thread that it has not yet started or has already ended, and dusk
 * stops those too. So a thread reports nothing unless it is in instrumented code, or between these
 * two calls. The first returns whether the sanitizer is present. */
bool thread_sanitizer_note_start(void);
void thread_sanitizer_note_end(void);

/* The sanitizer sees the inline paths write to a mutator, but not the lock under which it passes
 * from one thread to the next. Reporting that lock would hide races between the two threads. */
void thread_sanitizer_hide_mutator(const struct dusk_mutator *mutator);
