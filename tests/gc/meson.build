graph_dep = declare_dependency(
  link_with: static_library(
    'graph',
    'stress/graph.c',
    'stress/model.c',
    include_directories: public_includes,
    dependencies: support_dep,
  ),
  dependencies: support_dep,
)
gc_stress = executable('gc-stress', 'stress/main.c', dependencies: [graph_dep, dusk_dep])

case_dep = declare_dependency(
  link_with: static_library('case', 'case.c', dependencies: support_dep),
  dependencies: support_dep,
)
probe_dep = declare_dependency(
  link_with: static_library(
    'probe',
    'probe.c',
    include_directories: public_includes,
    dependencies: support_dep,
  ),
  dependencies: case_dep,
)

plugin = shared_module('plugin', 'roots/plugin.c', c_args: '-DTLS_WORDS=4096')
large_plugin = shared_module('large-plugin', 'roots/plugin.c', c_args: '-DTLS_WORDS=8192')

# What depends on how dusk is linked runs in every way. The rest runs once.
linked_cases = static_library(
  'linked_cases',
  'threads/loader.c',
  'roots/implicit_roots.c',
  'roots/libc_containers.c',
  'roots/libc_events.c',
  'roots/foreign_stacks.c',
  'roots/registers.c',
  'threads/children.c',
  'threads/discovery.c',
  'threads/holder.c',
  'threads/overdue.c',
  'threads/signals.c',
  'threads/sleeps.c',
  'threads/threads.c',
  include_directories: public_includes,
  dependencies: support_dep,
)
module_cases = static_library(
  'module_cases',
  'roots/modules.c',
  'roots/name_lookup.c',
  c_args: [
    '-DPLUGIN="@0@"'.format(plugin.full_path()),
    '-DLARGE_PLUGIN="@0@"'.format(large_plugin.full_path()),
  ],
  include_directories: public_includes,
  dependencies: support_dep,
)

gc_programs = [
  gc_stress,
  plugin,
  large_plugin,
  libdusk,
  executable(
    'gc-races',
    'debug/checks.c',
    'driver.c',
    'hidden_list.c',
    'heap/attachment.c',
    'heap/descriptor_races.c',
    'barrier/pinned_pages.c',
    'mark/overflow.c',
    'mark/incremental_races.c',
    'barrier/instruction_races.c',
    'mark/marking_races.c',
    'roots/private_stack_races.c',
    'stepper.c',
    'threads/stopping_races.c',
    'trap.c',
    # An armed store site would bypass the inline barrier that these cases interleave.
    c_args: '-DDUSK_INITIAL_SITE_STATE_=DUSK_SITE_DISARMED',
    dependencies: [probe_dep, dusk_internals_dep],
  ),
  executable(
    'gc-shared',
    'out_of_memory.c',
    'weak/lifetime.c',
    'debug/verify.c',
    'heap/objects.c',
    'pacer/pacing.c',
    link_whole: [linked_cases, module_cases],
    dependencies: [probe_dep, dusk_dep],
  ),
  executable(
    'gc-embedding',
    'control.c',
    'cycle_hook.c',
    'roots/coroutines.c',
    'weak/ephemerons.c',
    'inspection.c',
    'roots/registered_roots.c',
    'heap/layout_check.c',
    'heap/tails.c',
    'mark/tracing.c',
    'heap/types.c',
    'barrier/words.c',
    dependencies: [probe_dep, dusk_dep],
  ),
  executable(
    'gc-static',
    link_whole: [linked_cases, module_cases],
    dependencies: [probe_dep, dusk_static_dep],
  ),
  executable(
    'gc-all-static',
    link_whole: linked_cases,
    link_args: '-static',
    dependencies: [probe_dep, dusk_static_dep],
  ),
  executable(
    'gc-with-malloc',
    link_whole: [linked_cases, module_cases],
    dependencies: [probe_dep, dusk_malloc_dep],
  ),
  executable(
    'gc-exceptions',
    'roots/exception_cases.c',
    'roots/exceptions.cpp',
    dependencies: [case_dep, dusk_dep],
  ),
  executable(
    'gc-finalizers',
    'weak/backlog.c',
    '../kernels/syscall_filter.c',
    dependencies: [probe_dep, dusk_dep],
  ),
  # Its large thread-local would be among the roots that other cases measure.
  executable('gc-unreadable', 'roots/unreadable_pages.c', dependencies: [probe_dep, dusk_dep]),
  executable('gc-starting', 'threads/starting.c', dependencies: [probe_dep, dusk_dep]),
  executable(
    'gc-host',
    'threads/host.c',
    c_args: '-DLIBRARY="@0@"'.format(libdusk.full_path()),
    include_directories: public_includes,
    dependencies: case_dep,
  ),
  executable(
    'gc-asan',
    'roots/fake_stack.c',
    c_args: '-fsanitize=address',
    link_args: '-fsanitize=address',
    dependencies: [probe_dep, dusk_dep],
  ),
]

gc_test = executable(
  'gc_test',
  'cases_test.c',
  'stress_test.c',
  c_args: [
    '-DPROGRAM_DIRECTORY="@0@"'.format(meson.current_build_dir()),
    '-DLIBRARY_DIRECTORY="@0@"'.format(meson.project_build_root() / 'lib'),
    '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  ],
  dependencies: [criterion, support_dep],
)
test('gc', gc_test, depends: gc_programs, suite: 'gc', timeout: 600)
