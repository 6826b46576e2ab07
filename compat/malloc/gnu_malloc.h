/* <malloc.h>, plus the glibc extensions that musl's lacks. */
#pragma once

#include <malloc.h>
#include <stdio.h>

#ifndef __GLIBC__

#define MALLINFO_FIELDS \
    arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks, keepcost

struct mallinfo {
    int MALLINFO_FIELDS;
};

struct mallinfo2 {
    size_t MALLINFO_FIELDS;
};

void *pvalloc(size_t size);
int malloc_trim(size_t pad);
int mallopt(int parameter, int value);
struct mallinfo mallinfo(void);
struct mallinfo2 mallinfo2(void);
void malloc_stats(void);
int malloc_info(int options, FILE *stream);

#endif
