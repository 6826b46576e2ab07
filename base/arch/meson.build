base_sources += files(
  'context.c',
  'raw_syscall.c',
)
