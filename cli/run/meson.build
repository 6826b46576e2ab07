run_sources = files(
  'command.c',
  'elf_file.c',
  'preload.c',
  'profiling.c',
)
