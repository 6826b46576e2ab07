# Integration with other tools: dependencies for a Meson parent, the CMake package, the gdb script.
foreach name, linkages : {
  'dusk': [dusk_dep, dusk_static_dep],
  'dusk-malloc': [dusk_malloc_dep, dusk_malloc_static_dep],
}
  meson.override_dependency(name, linkages[0])
  meson.override_dependency(name, linkages[1], static: true)
endforeach

libdir = get_option('prefix') / get_option('libdir')
datadir = get_option('prefix') / get_option('datadir')

cmake_values = {
  'VERSION': meson.project_version(),
  'LIBDIR': libdir,
  'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
  'USER_ARGS': ';'.join(user_args),
  'STATIC_LINK_ARGS': ';'.join(static_link_args),
  'KEEP_MALLOC_ARGS': ';'.join(keep_malloc_args),
}
foreach name : ['dusk-config.cmake', 'dusk-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: cmake_values,
    install_dir: get_option('libdir') / 'cmake/dusk',
    install_tag: 'devel',
  )
endforeach

# gdb auto-loads the symbolic link if dusk's datadir is also gdb's.
install_data('dusk-gdb.py', install_dir: get_option('datadir') / 'dusk', install_tag: 'devel')
install_symlink(
  import('fs').name(libdusk.full_path()) + '-gdb.py',
  pointing_to: datadir / 'dusk/dusk-gdb.py',
  install_dir: get_option('datadir') / 'gdb/auto-load' + libdir,
  install_tag: 'devel',
)
