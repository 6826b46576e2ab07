#include "runtime/sched/processor.h"

#include "base/fatal.h"
#include "base/metadata.h"
#include "base/options/options.h"

struct processor *processors;
unsigned processor_count;
AO_t processors_are_published;

unsigned processors_freeze_count(void) {
    option_get_max_procs();
    option_freeze(&option_max_procs,
                  "it can be set only before the first goroutine, timer or pool");
    return option_get_max_procs();
}

void processors_create(void) {
    unsigned count = processors_freeze_count();
    processors = metadata_alloc(count * sizeof *processors);
    if (!processors)
        fatal("out of memory for starting the scheduler");
    for (unsigned i = 0; i < count; i++) {
        processors[i].index = i;
        processors[i].switches_until_checks = 1;
        processors[i].queue.allows_stealing = count > 1;
        processors[i].timers.earliest_ns = OS_NO_TIMEOUT;
    }
    processor_count = count;
}

struct processor *processors_find_stalled(const struct processor *except) {
    FOR_EACH_PROCESSOR(processor) {
        if (processor == except || !AO_ptr_load(&processor->queue.next))
            continue;
        size_t switch_count = AO_load(&processor->switch_count);
        if (AO_ptr_load(&processor->machine))
            global_queue_spin_wait(PROCESSOR_POLL_INTERVAL_NS);
        if (AO_load(&processor->switch_count) == switch_count &&
            AO_ptr_load(&processor->queue.next))
            return processor;
    }
    return nullptr;
}

bool processors_have_work(void) {
    FOR_EACH_PROCESSOR(processor) {
        if (!run_queue_is_empty(&processor->queue))
            return true;
    }
    return !global_queue_is_empty();
}

uint64_t processors_get_earliest_timer(void) {
    uint64_t earliest = OS_NO_TIMEOUT;
    FOR_EACH_PROCESSOR(processor) {
        earliest = min_size(earliest, AO_load(&processor->timers.earliest_ns));
    }
    return earliest;
}

size_t processors_sum_switch_counts(void) {
    size_t total = 0;
    FOR_EACH_PROCESSOR(processor) {
        total += AO_load(&processor->switch_count);
    }
    return total;
}
