gc_sources += files(
  'pause.c',
  'stop_the_world.c',
  'thread.c',
  'thread_sanitizer.c',
)
