docs_test = executable(
  'docs_test',
  'samples_test.c',
  c_args: [
    '-DLIBRARY_DIRECTORY="@0@"'.format(meson.project_build_root() / 'lib'),
    '-DPROGRAM_DIRECTORY="@0@"'.format(meson.current_build_dir()),
    '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  ],
  dependencies: [criterion, support_dep],
)
test('docs', docs_test, depends: libdusk, suite: 'docs', timeout: 300)
