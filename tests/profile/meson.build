if not get_option('command')
  subdir_done()
endif

profiled = {
  'UNMODIFIED': executable('unmodified', 'unmodified.c', dependencies: support_dep),
  'UNMODIFIED_CXX': executable('unmodified-cxx', 'unmodified.cpp', dependencies: threads),
  'LINKED': executable('linked', 'linked.c', dependencies: [support_dep, dusk_dep]),
  'LINKED_STATIC': executable(
    'linked-static',
    'linked.c',
    link_args: '-static',
    dependencies: [support_dep, dusk_static_dep],
  ),
  'DUSK': dusk_command,
}

profile_test_args = []
foreach name, program : profiled + {'PROTOC': find_program('protoc-c'), 'MALLOC_LIBRARY': libdusk_malloc}
  profile_test_args += '-D@0@="@1@"'.format(name, program.full_path())
endforeach
foreach name, path : {
  'GO': meson.project_source_root() / '.peers/bin/go',
  'SOURCE_ROOT': meson.project_source_root(),
  'PROGRAM_DIRECTORY': meson.current_build_dir(),
}
  profile_test_args += '-D@0@="@1@"'.format(name, path)
endforeach

profile_programs = [
  libdusk_malloc,
  libgc_compat,
  executable('why-alive', 'why_alive.c', dependencies: [probe_dep, dusk_dep]),
]
foreach words : ['200', '400']
  profile_programs += shared_module('plugin-' + words, 'plugin.c', c_args: '-DFRAME_WORDS=' + words)
endforeach
foreach name, program : profiled
  profile_programs += program
endforeach

test(
  'profile',
  executable(
    'profile_test',
    '../../cli/allocation.c',
    '../cli/scratch.c',
    'heap_profile_test.c',
    'leaks_test.c',
    'trace_test.c',
    'why_alive_test.c',
    c_args: profile_test_args,
    include_directories: private_includes,
    dependencies: [criterion, support_dep, trace_reader],
  ),
  depends: profile_programs,
  suite: 'profile',
  timeout: 600,
)
