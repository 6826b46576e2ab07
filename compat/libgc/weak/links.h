/* Disappearing links: words at any address that are set to 0 when an object dies. A short link is
 * cleared before the object is resurrected for a finalizer, and a long one only if it is not. */
#pragma once

/* In the client's end_marking callback: before and after the search for finalizers. */
void links_clear_short(void);
void links_clear_long(void);
