libc_args = is_glibc ? [] : ['-include', meson.current_source_dir() / 'musl.h']

# Include its headers as "support/child.h". It needs neither Criterion nor dusk.
support_dep = declare_dependency(
  link_with: static_library(
    'support',
    files('child.c', 'duration.c', 'platform.c', 'process.c', 'require.c', 'rng.c'),
    files('scenario.c', 'text.c', 'thread.c'),
    c_args: libc_args + ['-DBUILD_ROOT="@0@"'.format(meson.project_build_root())],
  ),
  compile_args: libc_args,
  include_directories: include_directories('..'),
  dependencies: threads,
)
