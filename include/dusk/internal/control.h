/* The expansion of DUSK_WITHOUT_COLLECTION. */
#ifndef DUSK_INTERNAL_CONTROL_H
#define DUSK_INTERNAL_CONTROL_H

#include <dusk/internal/api.h>

#define DUSK_WITHOUT_COLLECTION_                                        \
    __attribute__((cleanup(dusk_end_scope_), unused)) int dusk_scope_ = \
        (dusk_disable_collection(), 0)

DUSK_INLINE void dusk_end_scope_(const int *scope) {
    (void)scope;
    dusk_enable_collection();
}

#endif
