scheme_test = executable(
  'scheme_test',
  'scheme_test.c',
  c_args: [
    '-DSCHEME="@0@"'.format(scheme.full_path()),
    '-DPROGRAMS="@0@"'.format(meson.current_source_dir() / 'programs'),
  ],
  dependencies: [criterion, support_dep],
)
test('scheme', scheme_test, depends: scheme, suite: 'scheme', timeout: 300)
