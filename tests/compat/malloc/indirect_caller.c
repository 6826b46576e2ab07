/* Only libc calls malloc here, so nothing but dusk's link flags keeps the library in. */
#include <string.h>

int main(void) {
    char text[200];
    memset(text, 'x', sizeof text - 1);
    text[sizeof text - 1] = '\0';
    static char *volatile copy;
    copy = strdup(text);
    return !copy;
}
