/* A JSON document is parsed into a tree, read and dropped. One tree in sixteen is retained
 * temporarily. The parser accepts only the output of generate_document: no spaces, escapes,
 * signs or fractions. */
#include "bench/workload.h"

constexpr int RECORD_COUNT = 100;
constexpr int MAX_RECORD_SIZE = 160;
constexpr int TREE_BYTES = 62000;

struct value {
    DUSK_PTR(struct value) next;
    DUSK_PTR(struct value) first; /* of an array's elements, or an object's keys and values */
    DUSK_PTR(char) text;
    uint64_t number; /* or the text's length */
};
DUSK_TYPE(value_type, struct value, next, first, text);

static char *generate_document(struct job *job) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzabcdefghijklmnopqrstuvwxyz";
    char *document = checked_malloc(RECORD_COUNT * MAX_RECORD_SIZE), *end = document;
    for (size_t i = 0; i < RECORD_COUNT; i++) {
        int length = (int)job_random_size(job, 4, 3);
        end += snprintf(end, MAX_RECORD_SIZE,
                        "%c{\"id\":%zu,\"name\":\"%.*s\",\"tags\":[\"new\",\"sale\"],"
                        "\"place\":{\"x\":%zu,\"y\":%d}}%s",
                        i ? ',' : '[', i, length, letters, job_random(job, 100000), length,
                        i == RECORD_COUNT - 1 ? "]" : "");
    }
    return document;
}

static struct value *parse_value(const char **input) {
    struct value *value = DUSK_NEW(value_type);
    const char *cursor = *input;
    if (*cursor == '"') {
        size_t length = value->number = (size_t)(strchr(cursor + 1, '"') - (cursor + 1));
        DUSK_SET(value, text, memcpy(dusk_new_bytes(length), cursor + 1, length));
        cursor += length + 2;
    } else if (*cursor == '[' || *cursor == '{') {
        for (struct value *last = nullptr; *cursor != ']' && *cursor != '}';) {
            cursor++;
            struct value *child = parse_value(&cursor);
            if (last)
                DUSK_SET(last, next, child);
            else
                DUSK_SET(value, first, child);
            last = child;
        }
        cursor++;
    } else {
        for (; *cursor >= '0' && *cursor <= '9'; cursor++)
            value->number = value->number * 10 + (uint64_t)(*cursor - '0');
    }
    *input = cursor;
    return value;
}

static uint64_t checksum_value(const struct value *value, uint64_t checksum) {
    for (; value; value = value->next) {
        uint64_t last_letter = value->text ? (uint64_t)value->text[value->number - 1] : 0;
        checksum =
            checksum_value(value->first, mix_checksum(checksum, value->number + last_letter));
    }
    return checksum;
}

static struct value *parse_document(const char *document) {
    return parse_value(&document);
}

static uint64_t parse_and_drop(struct job *job) {
    char *document = generate_document(job);
    size_t count = job_count_items(job, TREE_BYTES);
    struct value *const *retained = DUSK_NEW_REFS(struct value, count);
    for (size_t i = 0; i < count; i++)
        DUSK_SET_AT(retained, i, parse_document(document));
    uint64_t checksum = 0;
    for (size_t step = job_count_steps(job, 7000); step > 0; step--) {
        struct value *tree = parse_document(document);
        checksum = checksum_value(tree, checksum);
        if (step % 16 == 0) {
            checksum = checksum_value(retained[step / 16 % count], checksum);
            DUSK_SET_AT(retained, step / 16 % count, tree);
        }
    }
    free(document);
    return checksum;
}
WORKLOAD("parse", parse_and_drop);
