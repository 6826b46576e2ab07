syscall_filter_dep = declare_dependency(
  link_with: static_library('syscall_filter', 'syscall_filter.c', dependencies: support_dep),
  dependencies: support_dep,
)
kernel_cases = executable(
  'kernel-cases',
  'cases.c',
  dependencies: [syscall_filter_dep, tasks_dep, dusk_dep],
)
kernels_test = executable(
  'kernels_test',
  'kernels_test.c',
  c_args: [
    '-DPROGRAM_DIRECTORY="@0@"'.format(meson.current_build_dir()),
    '-DTORTURE="@0@"'.format(torture.full_path()),
  ],
  dependencies: [criterion, syscall_filter_dep],
)
test('kernels', kernels_test, depends: [kernel_cases, torture, plugin], suite: 'kernels', timeout: 900)
