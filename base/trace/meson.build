base_sources += files(
  'symbolizer.c',
  'trace.c',
  'trace_file.c',
  'unwind.c',
)
