models_test = executable(
  'models_test',
  'models_test.c',
  '../cli/scratch.c',
  c_args: '-DMODELS="@0@"'.format(meson.current_source_dir()),
  dependencies: [criterion, support_dep],
)
test('models', models_test, suite: 'models', timeout: 900)
