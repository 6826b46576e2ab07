if not (get_option('command') and libgc.found())
  subdir_done()
endif

libgc_headers = libgc.partial_dependency(compile_args: true)
compat_options = {
  'link_with': [libgc_compat, libdusk],
  'include_directories': public_includes,
  'dependencies': [libgc_headers, support_dep],
}
compat_directory = meson.project_build_root() / 'compat/libgc'

libgc_test_args = []
foreach name, value : {
  'DUSK': dusk_command.full_path(),
  'COMPAT_LIBRARY': compat_directory / 'libgc.so.1',
  'COMPAT_DIRECTORY': compat_directory,
  'REAL_LIBGC': libgc.get_variable('libdir') / 'libgc.so.1',
  'PROGRAM_DIRECTORY': meson.current_build_dir(),
  'BENCH_PROGRAMS': meson.project_build_root() / 'bench',
  'SOURCE_ROOT': meson.project_source_root(),
}
  libgc_test_args += '-D@0@="@1@"'.format(name, value)
endforeach

# These are compiled once, and linked with each library.
libgc_cases = static_library(
  'libgc_cases',
  '../../gc/case.c',
  'blocks.c',
  'callbacks.c',
  'churn.c',
  'client.c',
  'extensions.c',
  'kinds.c',
  'lifetimes.c',
  'threads.c',
  dependencies: [libgc_headers, support_dep],
).extract_all_objects(recursive: false)

# The install test compiles this itself.
static_library('libgc_user', 'user.c', dependencies: libgc_headers)

libgc_programs = [
  executable('libgc-client', objects: libgc_cases, dependencies: [libgc, support_dep]),
  executable('libgc-linked', 'on_dusk.c', objects: libgc_cases, c_args: libgc_test_args, kwargs: compat_options),
  executable(
    'libgc-static',
    objects: libgc_cases,
    link_with: libgc_static,
    dependencies: [dusk_static_dep, support_dep],
  ),
  executable('libgc-settings', 'settings.c', 'client.c', kwargs: compat_options),
]

# The benchmark's program, with its fibers on several threads.
crystal = find_program('crystal', required: false)
if crystal.found() and not meson.is_cross_build()
  libgc_programs += custom_target(
    'crystal-threads',
    input: '../../../bench/programs/libgc/crystal.cr',
    output: 'crystal-program',
    command: [crystal, 'build', '-Dpreview_mt', '--no-debug', '-o', '@OUTPUT@', '@INPUT@'],
    env: {'CRYSTAL_CACHE_DIR': meson.current_build_dir() / 'crystal-cache'},
  )
endif

test(
  'libgc',
  executable('libgc_test', 'libgc_test.c', c_args: libgc_test_args, dependencies: [criterion, support_dep]),
  depends: libgc_programs + command_targets,
  suite: 'libgc',
  timeout: 600,
)
