/* The libraries' ABI. exports/SONAME.txt lists each library's symbols. A symbol may be added, but
 * removing one requires a new soname. The dusk_private_ symbols are used only between dusk's own
 * libraries, which are installed together. */
#include "cli/scratch.h"

static void check_exports(const char *library, const char *soname) {
    char *entry = text_format("Library soname: [%s]", soname);
    expect_output(child_run(.argv = STRINGS("readelf", "--dynamic", library)), entry);
    free(entry);
    expect_output(child_run(.argv = STRINGS("readelf", "--notes", library)), "Build ID: ");
    shell("nm --dynamic --extern-only --defined-only --just-symbols \"$1\" | grep -v "
          "^dusk_private_ | LC_ALL=C sort | diff -u "
          "\"$2/$3.txt\" - >&2",
          library, SOURCE_ROOT "/tests/package/exports", soname);
}

Test(exports, of_libdusk) {
    check_exports(LIBDUSK, "libdusk.so.0");
}

Test(exports, of_libdusk_malloc) {
    check_exports(LIBDUSK_MALLOC, "libdusk-malloc.so.0");
}

Test(exports, of_the_libgc_compatibility_library) {
    check_exports(LIBGC, "libgc.so.1");
}

/* Otherwise a program's symbol could collide with one of dusk's. */
Test(exports, of_the_static_library_all_have_a_prefix) {
    shell("names=$(nm --extern-only --defined-only --just-symbols \"$1\");"
          "echo \"$names\" | grep -qx dusk_malloc;"
          "! echo \"$names\" | grep -vE '^(dusk_|__wrap_|$)|\\.o:$' >&2",
          LIBDUSK_STATIC);
}
