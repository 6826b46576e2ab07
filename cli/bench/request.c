#include "cli/bench/request.h"

#include <argz.h>
#include <stdlib.h>
#include <strings.h>

#include "cli/allocation.h"

const char *string_list_next(const struct string_list *list, const char *word) {
    return argz_next(list->words, list->size, word);
}

static bool list_contains(const struct string_list *list, const char *name) {
    for (const char *word = nullptr; (word = string_list_next(list, word));)
        if (strcasecmp(word, name) == 0)
            return true;
    return false;
}

void string_list_add(struct string_list *list, const char *word) {
    if (!list_contains(list, word))
        check_allocation(argz_add(&list->words, &list->size, word) == 0 ? list : nullptr);
}

static struct string_list make_single_list(const char *word) {
    return (struct string_list){(char *)word, strlen(word) + 1};
}

bool request_selects_workload(const struct request *request, const struct suite *suite,
                              const struct workload *workload) {
    const struct string_list *names = &request->names, *workload_filter = &request->workloads;
    bool is_named = list_contains(names, "all") ||
                    list_contains(names, workload->group ?: suite->name) ||
                    list_contains(names, workload->name);
    if (workload_filter->size)
        return (is_named || !names->size || list_contains(names, suite->name)) &&
               (list_contains(workload_filter, "all") ||
                list_contains(workload_filter, workload->name));
    return names->size ? is_named : !suite->is_opt_in && !workload->group;
}

bool request_selects_suite(const struct request *request, const struct suite *suite) {
    for (const struct workload *workload = suite->workloads; workload->name; workload++)
        if (request_selects_workload(request, suite, workload))
            return true;
    return false;
}

bool request_names_implementation(const struct request *request,
                                  const struct implementation *implementation) {
    return list_contains(&request->implementations, implementation->name) ||
           (implementation->alias &&
            list_contains(&request->implementations, implementation->alias));
}

bool request_selects_implementation(const struct request *request,
                                    const struct implementation *implementation) {
    if (!request->implementations.size)
        return !implementation->is_opt_in && (!implementation->private_stacks || request->parked);
    return list_contains(&request->implementations, "all") ||
           request_names_implementation(request, implementation);
}

bool request_names_all(const struct request *request) {
    return list_contains(&request->names, "all") ||
           (!request->names.size && list_contains(&request->workloads, "all"));
}

static bool selects_any_suite(const struct request *request) {
    for (const struct suite *suite = suites; suite->name; suite++)
        if (request_selects_suite(request, suite))
            return true;
    return false;
}

const char *request_find_unknown_name(const struct request *request) {
    for (const char *name = nullptr; (name = string_list_next(&request->names, name));)
        if (!selects_any_suite(&(struct request){.names = make_single_list(name)}))
            return name;
    return nullptr;
}

const char *request_find_unknown_workload(const struct request *request) {
    for (const char *name = nullptr; (name = string_list_next(&request->workloads, name));)
        if (!selects_any_suite(
                &(struct request){request->names, .workloads = make_single_list(name)}))
            return name;
    return nullptr;
}

static bool is_known_implementation(const struct request *request, const char *name) {
    const struct request single = {.implementations = make_single_list(name)};
    for (const struct suite *suite = suites; suite->name; suite++)
        for (const struct implementation *const *entry = suite->implementations; *entry; entry++)
            if (request_selects_suite(request, suite) &&
                request_selects_implementation(&single, *entry))
                return true;
    return false;
}

const char *request_find_unknown_implementation(const struct request *request) {
    for (const char *name = nullptr; (name = string_list_next(&request->implementations, name));)
        if (!is_known_implementation(request, name))
            return name;
    return nullptr;
}

void request_free(struct request *request) {
    free(request->names.words);
    free(request->workloads.words);
    free(request->implementations.words);
    free(request->gogc.words);
}
