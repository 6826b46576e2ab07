/* A program for libgc, which prints the file that served it. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <gc.h>
#include <stdio.h>

int main(void) {
    Dl_info library;
    GC_INIT();
    return !GC_MALLOC(100) || !dladdr((void *)GC_malloc, &library) || puts(library.dli_fname) < 0;
}
