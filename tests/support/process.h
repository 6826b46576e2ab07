/* Statistics of this process, from /proc. No function here allocates. */
#pragma once

#include <stddef.h>

size_t process_get_rss_bytes(void);
size_t process_get_huge_page_bytes(void);
size_t process_count_threads(void);
size_t process_count_mappings(void);
