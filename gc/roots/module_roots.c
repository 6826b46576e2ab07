#include "gc/roots/module_roots.h"

#include "alloc/pages/class_maps.h"
#include "alloc/pages/heap_arena.h"
#include "base/interpose.h"
#include "base/sanitizers.h"
#include "gc/heap/gc_options.h"
#include "gc/roots/stacks.h"
#include "gc/threads/loader.h"
#include "gc/threads/thread_locals.h"

#define FOR_EACH_SEGMENT(segment, module)                 \
    for (const ElfW(Phdr) *segment = (module)->dlpi_phdr; \
         (segment) < (module)->dlpi_phdr + (module)->dlpi_phnum; (segment)++)

/* Under the world lock. */
static globals_filter *client_filter;
static range_visitor *filtered_visitor;

void module_roots_set_filter(globals_filter *filter) {
    client_filter = filter;
}

static void visit_filtered_globals(struct range globals) {
    memory_visit_readable(globals, filtered_visitor);
}

static void visit_globals(const char *module_path, struct range globals, range_visitor *visit) {
    filtered_visitor = visit;
    if (client_filter)
        client_filter(module_path, globals, visit_filtered_globals);
    else
        visit_filtered_globals(globals);
}

static struct range get_segment_range(const struct dl_phdr_info *module,
                                      const ElfW(Phdr) * segment) {
    uintptr_t start = module->dlpi_addr + segment->p_vaddr;
    return (struct range){start, start + segment->p_memsz};
}

/* A sanitizer's library has tens of megabytes of globals, and no roots. */
static bool may_hold_roots(const struct dl_phdr_info *module) {
    FOR_EACH_SEGMENT(segment, module) {
        if (*module->dlpi_name && sanitizer_contains_code(get_segment_range(module, segment).low))
            return false;
    }
    return true;
}

/* dusk's own globals hold no roots. Where they share a segment with the program's, only the
 * allocator's two large tables are excluded, which would take a millisecond to read. */
static void visit_data_segment(const char *module_path, struct range range, range_visitor *visit) {
    struct range tables[] = {{(uintptr_t)arena_map, (uintptr_t)arena_map + sizeof arena_map},
                             {(uintptr_t)&class_maps, (uintptr_t)(&class_maps + 1)}};
    if (interpose_is_shared_library && range_contains(range, tables[0].low))
        return;
    /* Most modules have one page of globals. It holds the data of the module's start-up code, so it
     * cannot be a guard page, and the pause saves a system call. */
    if (range.low < range.high && range.low / OS_PAGE_SIZE == (range.high - 1) / OS_PAGE_SIZE) {
        visit(range);
        return;
    }
    size_t lower_index = tables[1].low < tables[0].low;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        struct range table = tables[i ^ lower_index];
        if (range_contains(range, table.low)) {
            visit_globals(module_path, (struct range){range.low, table.low}, visit);
            range.low = table.high;
        }
    }
    visit_globals(module_path, range, visit);
}

static int visit_module_globals(struct dl_phdr_info *module, size_t, void *argument) {
    const struct root_visitor *visitor = argument;
    if (!may_hold_roots(module))
        return 0;
    struct range read_only = {};
    FOR_EACH_SEGMENT(segment, module) {
        if (segment->p_type == PT_GNU_RELRO)
            read_only = get_segment_range(module, segment);
    }
    FOR_EACH_SEGMENT(segment, module) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        struct range range = get_segment_range(module, segment);
        if (range_contains(read_only, range.low))
            range.low = min_size(read_only.high, range.high);
        visit_data_segment(module->dlpi_name, range, visitor->visit_range);
    }
    return 0;
}

void module_roots_visit_globals(struct root_visitor *visitor) {
    if (option_get(&option_roots) == ROOTS_AUTOMATIC)
        loader_for_each_module(visit_module_globals, visitor);
}

static int visit_module_thread_locals(struct dl_phdr_info *module, size_t, void *argument) {
    const struct root_visitor *visitor = argument;
    if (!module->dlpi_tls_modid || !may_hold_roots(module))
        return 0;
    FOR_EACH_SEGMENT(segment, module) {
        if (segment->p_type != PT_TLS)
            continue;
        FOR_EACH_THREAD(thread) {
            if (stack_is_readable(thread) && thread->control_block)
                thread_locals_visit_module(thread->control_block, module->dlpi_tls_modid,
                                           segment->p_memsz, visitor->visit_range);
        }
    }
    return 0;
}

void module_roots_visit_thread_locals(struct root_visitor *visitor) {
    if (option_get(&option_roots) != ROOTS_AUTOMATIC)
        return;
    loader_for_each_module(visit_module_thread_locals, visitor);
    FOR_EACH_THREAD(thread) {
        if (stack_is_readable(thread) && thread->control_block)
            thread_locals_visit_static(thread->control_block, visitor->visit_range);
    }
}
