gc_sources += files(
  'barrier.c',
  'card_table.c',
  'dirty_pages.c',
  'pinned_pages.c',
  'private_file.c',
  'satb_buffer.c',
  'uffd_wp.c',
)
