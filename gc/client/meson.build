gc_sources += files(
  'client.c',
  'cycles.c',
  'heap.c',
  'threads.c',
)
