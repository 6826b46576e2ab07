gc_sources += files(
  'chunk.c',
  'explicit_free.c',
  'layout.c',
  'layout_check.c',
  'mutator.c',
  'phase.c',
  'samples.c',
  'shadow.c',
  'span.c',
  'span_lists.c',
  'store_sites.c',
  'sweep.c',
)
