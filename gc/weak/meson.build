gc_sources += files(
  'ephemeron.c',
  'finalizer.c',
  'finalizer_backlog.c',
  'finalizer_thread.c',
  'weak.c',
)
