/* The interface between `dusk run` and preload_check.c. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* `dusk run` sets this environment variable to the identity of its standard error. */
#define PRELOAD_CHECK_VARIABLE "DUSK_RUN_STDERR"

constexpr size_t STDERR_IDENTITY_SIZE = 48;

/* Formats the device and inode numbers of standard error. Returns false if it is closed. */
[[nodiscard]] static inline bool
preload_check_identify_stderr(char identity[STDERR_IDENTITY_SIZE]) {
    struct stat status;
    if (fstat(STDERR_FILENO, &status) != 0)
        return false;
    snprintf(identity, STDERR_IDENTITY_SIZE, "%ju:%ju", (uintmax_t)status.st_dev,
             (uintmax_t)status.st_ino);
    return true;
}

#define STATIC_MALLOC_NOTE_NAME "dusk-malloc"

/* An ELF note by which preload_check.c recognises a program that links libdusk-malloc.a, even when
 * it is stripped: that program's own malloc is dusk's. */
#define DEFINE_STATIC_MALLOC_NOTE()                                                  \
    [[gnu::section(".note.dusk"), gnu::aligned(4), gnu::used]] static const struct { \
        uint32_t name_size, descriptor_size, type;                                   \
        char name[sizeof STATIC_MALLOC_NOTE_NAME];                                   \
    } static_malloc_note = {sizeof STATIC_MALLOC_NOTE_NAME, 0, 1, STATIC_MALLOC_NOTE_NAME}
