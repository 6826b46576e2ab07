# The checked build: see inject.c. It is a single library that also defines malloc.
intercepted = []
foreach name : ['mmap', 'mremap', 'madvise', 'syscall', 'dlsym']
  intercepted += '-Wl,--wrap=' + name
endforeach
libdusk_checked = shared_library(
  'dusk-checked',
  base_sources + alloc_sources + gc_sources + runtime_sources,
  upper_option_sources + heap_profile_sources + profile_sources,
  wrapper_sources + malloc_name_sources,
  # With _FILE_OFFSET_BITS, mmap is renamed mmap64 and escapes --wrap.
  c_args: library_args + ['-fsanitize-coverage=trace-pc', '-fno-builtin-malloc', '-U_FILE_OFFSET_BITS'],
  link_whole: static_library(
    'inject',
    'inject.c',
    include_directories: [private_includes, include_directories('..')],
    dependencies: atomic_ops,
    kwargs: {'pic': true, 'override_options': ['b_lto=false']},
  ),
  link_args: intercepted + ['-Wl,-z,initfirst,-z,now,-Bsymbolic-functions'],
  override_options: ['b_lto=false'],
  kwargs: library_options,
)

torture_actions = static_library(
  'torture_actions',
  'goroutines.c',
  'main.c',
  'malloc_blocks.c',
  'process.c',
  'rss_monitor.c',
  'signals.c',
  c_args: user_args + ['-fno-builtin', '-DPLUGIN="@0@"'.format(plugin.full_path())],
  include_directories: public_includes,
  dependencies: support_dep,
)
torture = executable('torture', link_whole: torture_actions, dependencies: [graph_dep, dusk_malloc_dep])
torture_checked = executable(
  'torture-checked',
  link_whole: torture_actions,
  link_with: libdusk_checked,
  dependencies: graph_dep,
)

torture_test = executable(
  'torture_test',
  'torture_test.c',
  c_args: '-DPROGRAM_DIRECTORY="@0@"'.format(meson.current_build_dir()),
  dependencies: [criterion, support_dep],
)
torture_programs = [torture, torture_checked, plugin]
test('torture', torture_test, depends: torture_programs, suite: 'torture', timeout: 900)

# Ten minutes each, or DUSK_SOAK_SECONDS.
foreach name, soak : {
  'typed': [torture, 'typed', ''],
  'plain': [torture, 'plain', ''],
  'checked-typed': [torture_checked, 'typed', 'verify=1'],
  'checked-plain': [torture_checked, 'plain', 'verify=1'],
}
  test(
    'torture-soak-' + name,
    soak[0],
    args: ['soak', soak[1]],
    env: {'DUSK_OPTIONS': soak[2]},
    depends: plugin,
    suite: 'soak',
    timeout: 0,
  )
endforeach
