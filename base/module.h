/* The program and its shared libraries. */
#pragma once

#include "base/common.h"

/* One loaded segment of a module. */
struct module_segment {
    uintptr_t low, high;
    size_t file_offset;
    uintptr_t bias;
    const char *path;            /* empty for the program */
    const uint8_t *unwind_index; /* the module's .eh_frame_hdr, or nullptr */
};

/* Takes the loader's lock. Returns false for an address in no module. */
[[nodiscard]] bool module_find_segment(uintptr_t address, struct module_segment *segment);

/* The unwind_index of the segment that contains address, or nullptr. It may be called from inside
 * malloc. */
const uint8_t *module_find_unwind_index(uintptr_t address);

/* Whether the calling thread is inside the dynamic loader: it owns one of the loader's locks, or
 * return_address is in the loader's code. Also true before dusk's constructors have run. It may be
 * called from inside malloc. */
bool module_is_in_loader(uintptr_t return_address);

/* Whether dlmopen or LD_AUDIT has created a second namespace, with a libc of its own. */
bool module_has_other_namespaces(void);

/* True only if the address is in a module that cannot be unloaded. It may be called from inside
 * malloc. */
bool module_is_permanent(uintptr_t address);
