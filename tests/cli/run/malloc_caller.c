/* Calls malloc through a pointer, which in a non-PIE executable is a PLT entry. */
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    void *(*volatile allocate)(size_t) = malloc;
    free(allocate(1));
    puts("ran");
    return 0;
}
