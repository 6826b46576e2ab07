alloc_sources += files(
  'class_maps.c',
  'heap_arena.c',
  'huge.c',
  'mheap.c',
  'mheap_counts.c',
  'page_bitmap.c',
  'page_options.c',
  'scavenger.c',
  'thp_policy.c',
)
