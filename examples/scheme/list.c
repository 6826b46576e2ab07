#include "list.h"

#include "print.h"

size_t get_list_length(int line, value list) {
    size_t length;
    if (find_list_end(list, &length) != NIL)
        raise_error(line, "expected a list, got %s", describe_value(list));
    return length;
}

value vector_from_list(int line, value list) {
    struct vector *vector = get_vector(vector_create(line, get_list_length(line, list), FALSE));
    /* Another goroutine may be truncating the list. */
    for (size_t i = 0; i < vector->length && is_pair(list); i++, list = cdr(list))
        DUSK_SET(vector, items[i], car(list));
    return (value)vector;
}
