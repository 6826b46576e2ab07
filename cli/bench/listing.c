#include "cli/bench/listing.h"

#include <stdio.h>

#include "cli/bench/catalog.h"

void listing_print(void) {
    for (const struct suite *suite = suites; suite->name; suite++) {
        printf("%s%s: %s\n", suite->name, suite->is_opt_in ? "*" : "", suite->summary);
        for (const struct workload *workload = suite->workloads; workload->name; workload++) {
            printf("  %-13s%s", workload->name, workload->summary);
            if (workload->live_mib)
                printf(" (%u MiB live)", workload->live_mib);
            if (workload->group)
                printf(" [%s*]", workload->group);
            putchar('\n');
        }
        printf("  contenders:");
        for (const struct implementation *const *entry = suite->implementations; *entry; entry++) {
            printf(" %s%s", (*entry)->name, (*entry)->is_opt_in ? "*" : "");
            if ((*entry)->alias)
                printf(" (or %s)", (*entry)->alias);
        }
        printf("\n\n");
    }
    puts("* only when named, or with 'all'");
}
