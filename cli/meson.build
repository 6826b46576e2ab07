subdir('formats')
subdir('run')
subdir('bench')
subdir('report')

command_library = static_library(
  'command',
  'main.c',
  'path.c',
  'report/command.c',
  harness_sources,
  report_sources,
  result_sources,
  run_sources,
  c_args: [
    '-DVERSION="@0@"'.format(meson.project_version()),
    '-DCOMPILER="@0@ @1@"'.format(cc.get_id(), cc.version()),
  ],
  dependencies: [glib, jansson, trace_reader],
  include_directories: private_includes,
)

# layout.c is given the other directories' paths relative to the command's.
layout_source = files('layout.c')
command_options = {
  'link_whole': command_library,
  'dependencies': [cc.find_library('m'), glib, jansson, protobuf],
  'include_directories': private_includes,
}
library_name_args = [
  '-DLIBRARY="@0@"'.format(import('fs').name(libdusk.full_path())),
  '-DMALLOC_LIBRARY="@0@"'.format(import('fs').name(libdusk_malloc.full_path())),
]

dusk_command = executable(
  'dusk',
  layout_source,
  c_args: [
    library_name_args,
    '-DTO_LIBRARIES="../lib"',
    '-DTO_LIBGC="../compat/libgc"',
    '-DTO_BENCH_PROGRAMS="../bench"',
    '-DTO_BENCH_SOURCES="@0@"'.format(meson.project_source_root() / 'bench'),
    '-DTO_PEERS="@0@"'.format(meson.project_source_root() / '.peers'),
  ],
  kwargs: command_options,
)

subdir('installed')
subdir('manual')

# Everything that the command runs.
command_targets = [dusk_command, libdusk_malloc, libgc_compat] + bench_programs
alias_target('dusk-command', command_targets)
