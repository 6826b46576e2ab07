if not get_option('command')
  subdir_done()
endif

idle_library = shared_library('idle', 'run/idle.c')
stalls_library = shared_library('stalls', 'bench/stalls.c')
static_program = executable('static-program', 'run/idle.c', link_args: '-static')

# One program, linked with different definitions of malloc.
allocator_library = shared_library('allocator', 'run/allocator.c', c_args: '-fno-builtin')
run_programs = []
foreach name, options : {
  'own-malloc': {'sources': 'run/allocator.c'},
  'hidden-malloc': {'sources': 'run/allocator.c', 'gnu_symbol_visibility': 'hidden'},
  'shared-allocator': {'link_with': allocator_library},
  'non-pie': {'pie': false, 'c_args': '-fno-pie', 'link_args': '-no-pie'},
  'static-dusk-malloc': {'dependencies': dusk_malloc_static_dep},
}
  run_programs += executable(name, 'run/malloc_caller.c', kwargs: {'c_args': '-fno-builtin'} + options)
endforeach

# The install test compiles this itself. Here it gets the warnings, and flags for clang-tidy.
static_library('user', 'user.c', include_directories: public_includes)

cli_test_args = []
foreach name, value : {
  'DUSK': dusk_command.full_path(),
  'MALLOC_PROGRAM': meson.project_build_root() / 'bench/malloc-libc',
  'IDLE_LIBRARY': idle_library.full_path(),
  'STALLS_LIBRARY': stalls_library.full_path(),
  'STATIC_PROGRAM': static_program.full_path(),
  'TEST_PROGRAMS': meson.current_build_dir(),
  'MESON': find_program('meson').full_path(),
  'SOURCE_ROOT': meson.project_source_root(),
  'BUILD_ROOT': meson.project_build_root(),
  'PREFIX': get_option('prefix'),
  'BINDIR': get_option('bindir'),
  'LIBDIR': get_option('libdir'),
  'VERSION': meson.project_version(),
}
  cli_test_args += '-D@0@="@1@"'.format(name, value)
endforeach

cli_test = executable(
  'cli_test',
  '../bench/workloads_test.c',
  'arguments_test.c',
  'bench/bench_test.c',
  'bench/mocks.c',
  'bench/pauses_test.c',
  'bench/results_test.c',
  'bench/table_test.c',
  'bench/verdict_test.c',
  'formats/utilisation_test.c',
  'install_test.c',
  'run/run_test.c',
  'scratch.c',
  objects: command_library.extract_objects(unit_tested_sources + result_sources),
  c_args: cli_test_args,
  include_directories: private_includes,
  dependencies: [criterion, support_dep, cc.find_library('m'), jansson],
)

test(
  'cli',
  cli_test,
  depends: command_targets + run_programs + [idle_library, stalls_library, static_program, installed_command, libdusk_static, libdusk_malloc_static],
  suite: 'cli',
  timeout: 600,
)

subdir('report')
