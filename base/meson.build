base_sources = files(
  'cpu_count.c',
  'fatal.c',
  'fork.c',
  'lock.c',
  'metadata.c',
  'module.c',
  'option_text.c',
  'options.c',
  'os.c',
  'output.c',
  'process_barrier.c',
  'procfs.c',
  'readable_memory.c',
  'sanitizers.c',
)
subdir('arch')
subdir('trace')
