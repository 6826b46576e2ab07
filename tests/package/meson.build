package_test_args = []
foreach name, value : {
  'SOURCE_ROOT': meson.project_source_root(),
  'MESON': find_program('meson').full_path(),
  'VERSION': meson.project_version(),
  'LIBDUSK': libdusk.full_path(),
  'LIBDUSK_STATIC': libdusk_static.full_path(),
  'LIBDUSK_MALLOC': libdusk_malloc.full_path(),
  'LIBGC': libgc_compat.full_path(),
}
  package_test_args += '-D@0@="@1@"'.format(name, value)
endforeach

test(
  'package',
  executable(
    'package_test',
    'exports_test.c',
    'package_test.c',
    '../cli/scratch.c',
    c_args: package_test_args,
    dependencies: [criterion, support_dep],
  ),
  depends: [libdusk, libdusk_static, libdusk_malloc, libgc_compat],
  suite: 'package',
  priority: 1, # the longest suite, and mostly serial
  timeout: 1800,
)
