#include "value.h"

#include <string.h>

value string_create(const char *bytes, size_t length) {
    struct string *string = DUSK_NEW_TAIL(string_type, length + 1);
    string->kind = STRING;
    string->length = length;
    if (bytes)
        memcpy(string->bytes, bytes, length);
    string->bytes[length] = '\0';
    return (value)string;
}

value vector_create(int line, size_t length, value fill) {
    struct vector *vector = DUSK_TRY_NEW_TAIL(vector_type, length);
    if (!vector)
        raise_error(line, "no memory for a vector of %zu items", length);
    vector->kind = VECTOR;
    vector->length = length;
    for (size_t i = 0; fill != UNSET && i < length; i++)
        DUSK_SET(vector, items[i], fill);
    return (value)vector;
}

value find_list_end(value list, size_t *length) {
    value checkpoint = UNSET;
    for (*length = 0; is_pair(list); list = cdr(list)) {
        if (list == checkpoint)
            return UNSET;
        ++*length;
        if ((*length & (*length - 1)) == 0)
            checkpoint = list;
    }
    return list;
}
