containers_cases = executable(
  'containers-cases',
  'map_properties.c',
  'maps.c',
  'slices.c',
  'weak_tables.c',
  dependencies: [probe_dep, dusk_dep],
)

containers_test = executable(
  'containers_test',
  'containers_test.c',
  c_args: '-DPROGRAM_DIRECTORY="@0@"'.format(meson.current_build_dir()),
  dependencies: [criterion, support_dep],
)
test('containers', containers_test, depends: containers_cases, suite: 'containers', timeout: 600)
