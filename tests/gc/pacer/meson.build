test(
  'pacer',
  executable(
    'pacer_test',
    'pacer_test.c',
    'simulation.c',
    dependencies: [criterion, dusk_internals_dep],
  ),
  suite: 'gc',
)
