add_languages('cpp', native: false)
quiet_cpp_args = meson.get_compiler('cpp').get_supported_arguments('-Wno-sized-deallocation')

# Otherwise the compiler could optimize the calls under test away.
scenario_options = {
  'c_args': ['-fno-builtin'],
  'cpp_args': ['-fno-builtin', '-fsized-deallocation'] + quiet_cpp_args,
  'include_directories': public_includes,
}
contract_sources = files(
  'contract/calls.c',
  'contract/contract.c',
  'contract/memory.c',
  'contract/misuse.c',
  'contract/os_failures.c',
  'contract/signals.c',
  'contract/statistics.c',
  'contract/stress.c',
  'contract/threads.c',
)

# A privileged program may not use $ORIGIN to find its libraries.
library_directory = meson.project_build_root() / 'lib'
linkages = {
  'preloaded': {'dependencies': support_dep, 'c_args': ['-fno-builtin', '-DPRELOADED'], 'pie': true},
  'shared': {'dependencies': [support_dep, dusk_malloc_dep], 'build_rpath': library_directory},
  'static': {'dependencies': [support_dep, dusk_malloc_static_dep], 'link_args': '-static'},
}
scenario_programs = {}
foreach name, sources : {
  'contract': contract_sources,
  'operators': 'operators.cpp',
  'replaced': 'replaced.cpp',
  'indirect': 'indirect_caller.c',
  'host': 'host.c',
}
  foreach linkage, options : linkages
    program = name + '-' + linkage
    if program != 'host-static'
      scenario_programs += {program: executable(program, sources, kwargs: scenario_options + options)}
    endif
  endforeach
endforeach

# Without the --wrap flags, whose interposers belong to the collector.
scenario_programs += {
  'malloc-only': executable(
    'malloc-only',
    'indirect_caller.c',
    link_with: [libdusk_malloc_static, libdusk_static],
    link_args: keep_malloc_args + static_malloc_args,
    kwargs: scenario_options,
  ),
}

cxx_plugin = shared_module('plugin', 'operators.cpp', dependencies: support_dep, kwargs: scenario_options)

plugin_dependency = shared_library(
  'plugin_dependency',
  'loader_plugin.c',
  c_args: ['-fno-builtin', '-DDEPENDENCY'],
  dependencies: support_dep,
)
loader_plugin = shared_module(
  'loader_plugin',
  'loader_plugin.c',
  dependencies: support_dep,
  link_with: plugin_dependency,
  kwargs: scenario_options,
)

alloc_test_args = []
foreach name, value : {
  'PROGRAMS': meson.current_build_dir(),
  'SOURCES': meson.project_source_root(),
  'LIBRARY': libdusk.full_path(),
  'MALLOC_LIBRARY': libdusk_malloc.full_path(),
  'LOADER_PLUGIN': loader_plugin.full_path(),
  'CXX_PLUGIN': cxx_plugin.full_path(),
}
  alloc_test_args += '-D@0@="@1@"'.format(name, value)
endforeach

alloc_test_dependencies = [libdusk_malloc, cxx_plugin, loader_plugin]
foreach name, program : scenario_programs
  alloc_test_dependencies += program
endforeach

test(
  'malloc',
  executable(
    'malloc_test',
    'contract_test.c',
    'linkage.c',
    'misuse_test.c',
    'programs_test.c',
    'report_test.c',
    c_args: alloc_test_args,
    dependencies: [criterion, support_dep],
  ),
  depends: alloc_test_dependencies,
  suite: 'alloc',
  timeout: 600,
)

test('malloc-soak', scenario_programs['contract-shared'], args: ['stress', 'soak'], suite: 'soak')
