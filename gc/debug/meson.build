gc_sources += files(
  'check.c',
  'verify.c',
)
