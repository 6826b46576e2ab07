/* Gives a program of cases its number of processors. A case's own options override it. */
#include <stdlib.h>

__attribute__((constructor)) static void set_max_procs(void) {
    setenv("GOMAXPROCS", PROCS, 1);
}
