test(
  'base',
  executable(
    'base_test',
    'cpu_count_test.c',
    'fork_test.c',
    'lock_test.c',
    'options_test.c',
    'os_test.c',
    dependencies: [criterion, support_dep, dusk_internals_dep],
  ),
  suite: 'base',
  timeout: 120,
)
