#include "cli/formats/extension.h"

#include <string.h>

static const char known_extensions[] =
    /* dusk's own outputs */
    "html htm svg txt text log json trace pftrace perfetto-trace pprof "
    /* data */
    "csv tsv psv tab jsonl ndjson xml yaml yml toml ini xls xlsx ods parquet arrow feather avro h5 "
    "sql db sqlite sqlite3 pb proto folded "
    /* documents */
    "pdf ps eps md markdown rst adoc org tex rtf doc docx odt ppt pptx odp epub xhtml mhtml ipynb "
    /* images */
    "png jpg jpeg gif webp avif heic bmp tif tiff ico ppm svgz dot "
    /* archives */
    "gz bz2 xz zst lz4 br zip 7z rar tar tgz "
    /* source code */
    "c h cc cpp hpp go java rs py js css sh";

bool extension_is_one_of(const char *path, const char *extensions) {
    const char *dot = strrchr(basename(path), '.');
    while (dot && *extensions) {
        size_t length = strcspn(extensions, " ");
        if (strlen(dot + 1) == length && strncasecmp(dot + 1, extensions, length) == 0)
            return true;
        extensions += length + (extensions[length] == ' ');
    }
    return false;
}

const char *extension_find_conflict(const char *path, const char *accepted) {
    bool conflicts =
        extension_is_one_of(path, known_extensions) && !extension_is_one_of(path, accepted);
    return conflicts ? strrchr(path, '.') : nullptr;
}
