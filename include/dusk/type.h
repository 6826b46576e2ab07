/* Declaring the layout of a collected struct.
 *
 *     struct node { DUSK_PTR(struct node) next; DUSK_PTR(char) names[4]; long key; };
 *     DUSK_TYPE(node_type, struct node, next, names);
 *
 * Each DUSK_TYPE macro is used at file scope, possibly in a header: equal types share their spans.
 * It lists up to 32 members. A member is a DUSK_PTR, a DUSK_WORD or an array of either, and may be
 * nested: `pair.first`, `items[2].key`. In C++ the struct must be trivially copyable, since dusk
 * runs no constructor or destructor. */
#ifndef DUSK_TYPE_H
#define DUSK_TYPE_H

#include <dusk/internal/api.h>

/* A member that the collector scans. It is const, so that only the barrier can write it. Use it for
 * members only: variables are ordinary pointers. */
#define DUSK_PTR(T) T *const

/* A member that holds a tagged word, which may or may not be a pointer. Everywhere, stacks and
 * registers included, the collector ignores a word's top 17 bits (16 on aarch64), and treats a tag
 * in the low bits as an interior pointer. So a NaN-boxed pointer needs nothing more either. */
#define DUSK_WORD const uintptr_t

/* DUSK_TYPE(name, struct, members...) */
#define DUSK_TYPE(name, ...) DUSK_DEFINE_TYPE_(name, __VA_ARGS__)

/* DUSK_TYPE_WITH_TAIL(name, struct, tail, members...) is for a struct that ends in the flexible
 * array `tail`. Elements that are DUSK_PTR or DUSK_WORD are scanned. Other elements are not, and it
 * is a compile error if they are pointers, structs that hold pointers, or word-aligned unions. */
#define DUSK_TYPE_WITH_TAIL(name, ...) DUSK_DEFINE_TYPE_WITH_TAIL_(name, __VA_ARGS__)

/* DUSK_TYPE_WITH_TAIL_OF(name, element_type, struct, tail, members...) is for a tail of structs
 * that have the DUSK_TYPE `element_type`. */
#define DUSK_TYPE_WITH_TAIL_OF(name, element_type, ...) \
    DUSK_DEFINE_TYPE_WITH_TAIL_OF_(name, element_type, __VA_ARGS__)

/* A struct whose pointers `function` reports. See <dusk/trace.h>. */
#define DUSK_TRACED_TYPE(name, T, function) DUSK_DEFINE_TRACED_TYPE_(name, T, function)

/* `count` consecutive pointers, `offset` bytes into the struct. A `count` of 0 terminates a list.
 */
struct dusk_field {
    size_t offset;
    size_t count;
};

typedef struct dusk_tracer dusk_tracer;

enum { DUSK_INLINE_SIZE_COUNT = 16 };

struct dusk_type {
    const char *name;
    size_t size;
    size_t alignment;
    const struct dusk_field *fields; /* NULL for none */

    /* A tail is any number of elements from `tail_offset` on. An element_size of 0 means no tail.
     */
    size_t tail_offset;
    size_t element_size;
    const struct dusk_field *element_fields; /* NULL for none */

    /* Reports an object's pointers, in place of both lists of fields. See <dusk/trace.h>. */
    void (*trace)(const void *object, dusk_tracer *tracer);

    /* Initially zero, and written only by dusk. */
    struct dusk_type_cache {
        void *layout; /* dusk's copy of the other fields, which outlives a dlclose */
        unsigned run; /* the type's dedicated span class, or 0 until it has one */
        uint16_t sized_span_classes[DUSK_INLINE_SIZE_COUNT]; /* of tails and arrays, per 16 bytes */
    } cache;
};

/* Creates a type at run time, for dusk_new and dusk_new_counted. `description` is copied, and its
 * `cache` is ignored. An alignment of 0 means 8. Equal descriptions give the same type, which is
 * never freed.
 * Effects: none. Errors: NULL with ENOMEM. Aborts on an invalid layout. */
DUSK_API struct dusk_type *dusk_type_create(const struct dusk_type *description);

#include <dusk/internal/type.h>

#endif
