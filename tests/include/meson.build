# headers_test.c compiles these itself. This target gives them flags for clang-tidy.
static_library(
  'header_programs',
  'all_macros.c',
  'barrier_program.c',
  'containers_program.c',
  'unloaded_sites.c',
  include_directories: public_includes,
  build_by_default: false,
)

headers_test = executable(
  'headers_test',
  'headers_test.c',
  c_args: [
    '-DPROGRAM_DIRECTORY="@0@"'.format(meson.current_build_dir()),
    '-DLIBRARY_DIRECTORY="@0@"'.format(meson.project_build_root() / 'lib'),
    '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  ],
  dependencies: [criterion, support_dep],
)
test('include', headers_test, depends: libdusk, suite: 'include', timeout: 600)
