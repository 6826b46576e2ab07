/* Uses the slice and map macros, in the common subset of C and C++. Exits with 0 on success. */
#include <dusk.h>

struct point {
    double x, y;
};
struct item {
    DUSK_PTR(char) text;
    long number;
};

typedef DUSK_SLICE(int) ints;
typedef DUSK_SLICE(char *) texts;

struct holder {
    ints numbers;
    texts names;
    DUSK_SLICE(DUSK_PLAIN(struct point)) points;
    DUSK_SLICE(struct item) items;
    DUSK_SLICE(DUSK_WORD) words;
};
DUSK_TYPE(holder_type, struct holder, numbers.data, names.data, points.data, items.data,
          words.data);

static uint64_t hash_point(struct point point, uint64_t seed) {
    return dusk_hash_word((uint64_t)point.y, dusk_hash_word((uint64_t)point.x, seed));
}

static bool are_points_equal(struct point a, struct point b) {
    return a.x == b.x && a.y == b.y;
}

DUSK_MAP(owners, int, char *);
DUSK_STRING_MAP(counts, long);
DUSK_CUSTOM_MAP(items_by_point, DUSK_PLAIN(struct point), struct item, hash_point,
                are_points_equal);

static char *create_letter(int i) {
    char *text = (char *)dusk_new_bytes(32);
    text[0] = (char)('a' + i % 26);
    return text;
}

int main(void) {
    struct holder *holder = DUSK_NEW(holder_type);
    texts local = {NULL, 0, 0};
    owners *owner_map = owners_new();
    counts *count_map = counts_new();
    items_by_point *item_map = items_by_point_new();
    for (int i = 0; i < 2600; i++) {
        struct point point = {(double)i, 1};
        struct item item = {create_letter(i), i};
        DUSK_SLICE_APPEND(&local, create_letter(i));
        DUSK_SLICE_APPEND(&holder->numbers, i);
        DUSK_SLICE_APPEND(&holder->points, point);
        DUSK_SLICE_INSERT(&holder->items, i / 2, item);
        DUSK_SLICE_APPEND(&holder->words, (uintptr_t)create_letter(i) + 1);
        DUSK_SLICE_AT(&holder->points, i).y += 1;
        owners_set(owner_map, i, create_letter(i));
        items_by_point_set(item_map, point, item);
        ++*counts_at(count_map, dusk_string_of(create_letter(i)));
    }
    texts rest = DUSK_SLICE_SUB(&local, 1, local.length);
    DUSK_COPY(&holder->names, &rest);
    DUSK_SLICE_SET(&holder->names, 0, create_letter(25));
    dusk_collect();
    struct point third = {2, 1};
    long count = 0, total = 0;
    for (dusk_cursor cursor = DUSK_CURSOR_START; counts_next(count_map, &cursor, NULL, &count);)
        total += count;
    return !(total == 2600 && count == 100 && *DUSK_SLICE_AT(&local, 1) == 'z' &&
             DUSK_SLICE_POP(&holder->numbers) == 2599 && holder->points.data[9].y == 2 &&
             *DUSK_SLICE_POP(&holder->items).text == 'a' &&
             *(char *)(holder->words.data[3] - 1) == 'd' && **owners_find(owner_map, 27) == 'b' &&
             *items_by_point_find(item_map, third)->text == 'c');
}
