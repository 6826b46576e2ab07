/* The element types of slices and maps: any trivially copyable type other than an array, aligned to
 * 16 or less.
 *
 * The collector scans a pointer, a DUSK_WORD, and each word of a struct or union that is aligned
 * for a pointer. Such elements are const, and the containers' functions write them with the
 * barrier. All others are pointer-free: the marker never reads them, and they are assignable. */
#ifndef DUSK_ELEMENT_H
#define DUSK_ELEMENT_H

#include <dusk/barrier.h>

/* Declares that an element type holds no collected pointer: DUSK_SLICE(DUSK_PLAIN(struct point)). A
 * struct with a DUSK_PTR, a DUSK_WORD or another const member is a compile error. */
#define DUSK_PLAIN(T) __typeof__(T) volatile

/* An element type at run time. A scanned element consists of whole, aligned words. */
struct dusk_element {
    uint32_t size;
    uint16_t alignment;
    bool is_scanned;
};

/* An initializer of struct dusk_element. */
#define DUSK_ELEMENT(T) \
    {sizeof(T) + DUSK_REQUIRE_COPYABLE_(DUSK_UNQUALIFIED_(T)), __alignof__(T), DUSK_IS_SCANNED_(T)}

#include <dusk/internal/element.h>

#endif
