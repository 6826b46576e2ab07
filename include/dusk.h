/* dusk: an allocator, a concurrent garbage collector and goroutines. There is no init call.
 *
 * The headers compile as C99 to C23, and as C++11 to C++26. Those in dusk/internal/ hold the inline
 * implementation: programs neither include them nor use a name that ends in an underscore.
 *
 * "Effects" in a comment lists all that a function may do of the following:
 *
 *   wait            park the calling goroutine, or block a thread that is not running one
 *   change threads  return on another thread, unless the goroutine is pinned
 *   block           block the calling thread, even in a goroutine
 *   collect         do collector work, or block for a cycle, on the calling thread
 *
 * "Errors" says how it fails. To abort is to print a line that starts with "dusk: fatal:" and call
 * abort. A function for which no errors are listed, here or at the top of its header, does not fail
 * on valid arguments. No function is async-signal-safe. */
#ifndef DUSK_H
#define DUSK_H

#include <dusk/barrier.h>
#include <dusk/channel.h>
#include <dusk/context.h>
#include <dusk/control.h>
#include <dusk/goroutine.h>
#include <dusk/inspect.h>
#include <dusk/io.h>
#include <dusk/lifetime.h>
#include <dusk/malloc.h>
#include <dusk/map.h>
#include <dusk/new.h>
#include <dusk/panic.h>
#include <dusk/pool.h>
#include <dusk/profile.h>
#include <dusk/roots.h>
#include <dusk/settings.h>
#include <dusk/slice.h>
#include <dusk/stats.h>
#include <dusk/sync.h>
#include <dusk/thread.h>
#include <dusk/timer.h>
#include <dusk/trace.h>
#include <dusk/type.h>
#include <dusk/weak_table.h>

#endif
