#include "cli/run/preload.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "cli/path.h"
#include "cli/run/elf_file.h"

/* The kernel's limits on nested interpreters and on the length of a #! line. */
constexpr unsigned MAX_INTERPRETER_DEPTH = 5;
constexpr size_t MAX_SHEBANG_LENGTH = 256;

#ifdef __x86_64__
#define MACHINE EM_X86_64
#define MACHINE_NAME "x86-64"
#else
#define MACHINE EM_AARCH64
#define MACHINE_NAME "aarch64"
#endif

const char *preload_check_path(const char *library) {
    if (strpbrk(library, " :"))
        return "the loader splits LD_PRELOAD at every space and colon. Move it to a path with "
               "neither";
    return nullptr;
}

/* The kernel ignores the setuid and setgid bits on a nosuid mount and under no_new_privs. */
static const char *find_privilege_obstacle(const char *program) {
    struct stat file;
    struct statvfs mount;
    if (stat(program, &file) != 0 || statvfs(program, &mount) != 0 || (mount.f_flag & ST_NOSUID))
        return nullptr;
    bool can_change_ids = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
    if (can_change_ids && (file.st_mode & S_ISUID) && file.st_uid != getuid())
        return "is setuid, so the loader ignores LD_PRELOAD";
    if (can_change_ids && (file.st_mode & S_ISGID) && (file.st_mode & S_IXGRP) &&
        file.st_gid != getgid())
        return "is setgid, so the loader ignores LD_PRELOAD";
    if (getuid() != 0 && getxattr(program, "security.capability", nullptr, 0) > 0)
        return "has file capabilities, so the loader ignores LD_PRELOAD";
    return nullptr;
}

static const char *find_elf_obstacle(struct elf_file file) {
    const Elf64_Ehdr *header = elf_get_header(file);
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != MACHINE)
        return "is not an " MACHINE_NAME " program";
    if (!elf_has_program_headers(file))
        return "is truncated";
    /* The dynamic loader has no PT_INTERP either, but it has a soname and honours LD_PRELOAD. */
    if (!elf_find_segment(file, PT_INTERP) && !elf_has_dynamic_tag(file, DT_SONAME))
        return "is linked statically, so nothing can be preloaded. Link it with dusk instead";
    return nullptr;
}

/* An exported malloc is detected at run time by compat/malloc/preload_check.c. A hidden one is
 * bound at link time and appears only in the symbol table. It is dusk's if dusk_malloc is there. */
static bool has_hidden_malloc(struct elf_file file) {
    return elf_defines_function(file, SHT_SYMTAB, "malloc") &&
           !elf_defines_function(file, SHT_DYNSYM, "malloc") &&
           !elf_defines_function(file, SHT_SYMTAB, "dusk_malloc");
}

/* Replaces inspection->path with the interpreter that a #! line names. Returns false if `file` has
 * no such line. */
static bool follow_shebang(struct elf_file file, struct program_inspection *inspection) {
    char line[MAX_SHEBANG_LENGTH + 1] = "", *rest = nullptr, operand_path[PATH_MAX];
    memcpy(line, file.bytes, MIN(file.size, MAX_SHEBANG_LENGTH));
    line[strcspn(line, "\n")] = '\0';
    const char *interpreter =
        strncmp(line, "#!", 2) == 0 ? strtok_r(line + 2, " \t", &rest) : nullptr;
    if (!interpreter)
        return false;
    const char *operand = strtok_r(nullptr, " \t", &rest);
    if (operand && strcmp(operand, "-S") == 0)
        operand = strtok_r(nullptr, " \t", &rest);
    if (operand && strcmp(basename(interpreter), "env") == 0 &&
        path_search(operand_path, operand)) {
        inspection->is_run_by_env = true;
        interpreter = operand_path;
    }
    path_format(inspection->path, "%s", interpreter);
    return true;
}

/* The result has no bytes if `path` cannot be read or is empty. */
static struct elf_file map_file(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return (struct elf_file){};
    struct stat status;
    void *bytes = MAP_FAILED;
    if (fstat(descriptor, &status) == 0)
        bytes = mmap(nullptr, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    return bytes == MAP_FAILED ? (struct elf_file){}
                               : (struct elf_file){bytes, (size_t)status.st_size};
}

void preload_inspect_program(const char *program, struct program_inspection *inspection) {
    *inspection = (struct program_inspection){};
    path_format(inspection->path, "%s", program);
    bool is_script = true;
    for (unsigned depth = 0; is_script && depth < MAX_INTERPRETER_DEPTH; depth++) {
        struct elf_file file = map_file(inspection->path);
        if (!file.bytes) {
            inspection->obstacle = find_privilege_obstacle(inspection->path);
            return;
        }
        if (elf_get_header(file)) {
            inspection->obstacle =
                find_elf_obstacle(file) ?: find_privilege_obstacle(inspection->path);
            inspection->has_hidden_malloc = !inspection->obstacle && has_hidden_malloc(file);
        }
        is_script = follow_shebang(file, inspection);
        munmap((void *)file.bytes, file.size);
    }
}
