tasks_dep = declare_dependency(
  link_with: static_library(
    'tasks',
    'tasks.c',
    include_directories: public_includes,
    dependencies: support_dep,
  ),
  dependencies: [probe_dep, cc.find_library('m')],
)

# These run on one processor and on four, and linked statically. The rest choose for themselves.
common_cases = static_library(
  'common_cases',
  'sync/channels.c',
  'sync/io.c',
  'sched/panics.c',
  'sched/roots.c',
  'sync/select.c',
  'sched/spawn.c',
  'sync/locks.c',
  'sched/thread_locks.c',
  'sync/timers.c',
  c_args: user_args,
  include_directories: public_includes,
  dependencies: support_dep,
)

runtime_stress = executable('runtime-stress', 'stress.c', dependencies: [tasks_dep, dusk_dep])
runtime_programs = [
  runtime_stress,
  executable(
    'runtime-scheduler',
    'sched/fairness.c',
    'sched/faults.c',
    'sched/fork.c',
    'sched/preemption.c',
    'sched/process.c',
    'sched/stacks.c',
    'sched/thread_limit.c',
    dependencies: [tasks_dep, dusk_dep],
  ),
  executable('runtime-deadlines', 'sched/deadlines.c', dependencies: [tasks_dep, dusk_dep]),
  executable(
    'runtime-quota',
    'sched/quota.c',
    link_args: '-Wl,--wrap=syscall,--wrap=sched_getaffinity',
    override_options: 'b_lto=false',
    dependencies: [probe_dep, dusk_static_dep],
  ),
  executable('runtime-synchronization', 'tools/synchronization.c', dependencies: [support_dep, dusk_dep]),
  executable('runtime-collected-heap', 'tools/collected_heap.c', dependencies: [support_dep, dusk_dep]),
  executable('runtime-gdb-target', 'tools/gdb_target.c', dependencies: dusk_dep, override_options: 'optimization=0'),
  executable('runtime-late', 'tools/late_runtime.c', dependencies: [support_dep, dusk_dep]),
  # tools_test.c compiles this itself. Here it gets the warnings, and flags for clang-tidy.
  executable('runtime-migration', 'tools/migration.c', dependencies: [support_dep, dusk_dep]),
]
runtime_programs += static_library(
  'without_tables',
  'tools/without_tables.c',
  include_directories: public_includes,
  pic: true,
  override_options: 'b_lto=false',
)
if add_languages('cpp', required: false, native: false)
  # For clang-tidy's flags. tools_test.c compiles it with each C++ runtime.
  static_library(
    'unwinding',
    'tools/unwinding.cpp',
    dependencies: [support_dep, dusk_dep],
    build_by_default: false,
  )
  runtime_programs += executable('runtime-cxx-macros', 'tools/cxx_macros.cpp', dependencies: dusk_dep)
endif
foreach name, build : {
  '1': ['1', dusk_dep, []],
  '4': ['4', dusk_dep, []],
  'static': ['2', dusk_static_dep, '-static'],
}
  runtime_programs += executable(
    'runtime-' + name,
    'max_procs.c',
    c_args: '-DPROCS="@0@"'.format(build[0]),
    link_whole: common_cases,
    link_args: build[2],
    dependencies: [tasks_dep, build[1]],
  )
endforeach

runtime_test = executable(
  'runtime_test',
  'cases_test.c',
  'examples_test.c',
  'stress_test.c',
  'tools_test.c',
  c_args: [
    '-DPROGRAM_DIRECTORY="@0@"'.format(meson.current_build_dir()),
    '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    '-DBUILD_ROOT="@0@"'.format(meson.project_build_root()),
  ],
  dependencies: [criterion, support_dep],
)
test('runtime', runtime_test, depends: runtime_programs + examples, suite: 'runtime', timeout: 600)

# Ten minutes, or DUSK_SOAK_SECONDS.
test(
  'runtime-soak',
  runtime_stress,
  env: {'DUSK_OPTIONS': 'stress=1,verify=1'},
  suite: 'soak',
  timeout: 0,
)
