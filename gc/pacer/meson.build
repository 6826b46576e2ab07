gc_sources += files(
  'assist.c',
  'external_memory.c',
  'pacer.c',
  'prefault.c',
  'trigger.c',
)
