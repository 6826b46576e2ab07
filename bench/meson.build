malloc_workloads = files(
  'malloc/churn.c',
  'malloc/handoff.c',
  'malloc/large.c',
  'malloc/shapes.c',
  'malloc/teardown.c',
  'malloc/threads.c',
)
pause_workloads = files('gc/forest.c', 'gc/messages.c', 'gc/schedule.c', 'gc/service.c')
gc_workloads = pause_workloads + files(
  'gc/arrays.c',
  'gc/cache.c',
  'gc/graph.c',
  'gc/hash.c',
  'gc/lists.c',
  'gc/parse.c',
  'gc/persistent.c',
  'gc/splay.c',
  'gc/stores.c',
  'gc/tiny.c',
  'gc/trees.c',
  'gc/window.c',
)
goroutine_workloads = http_source + files(
  'goroutines/http.c',
  'goroutines/parked.c',
  'goroutines/queue.c',
  'goroutines/ring.c',
  'goroutines/shared.c',
  'goroutines/spawn.c',
  'goroutines/timers.c',
  'goroutines/tree.c',
)

# The workloads are compiled once for each header of implementations/, and linked into each program:
# header: [workloads, compile dependencies, {program: link dependencies}]
libgc = dependency('bdw-gc', required: false)
workload_builds = {
  'malloc': [
    malloc_workloads,
    [],
    {'malloc-libc': [], 'malloc-dusk': dusk_malloc_dep, 'malloc-dusk-static': dusk_malloc_static_dep},
  ],
  'mi_malloc': [malloc_workloads, [], {'malloc-mi': []}],
  'dusk_gc': [
    gc_workloads + files('gc/containers.c', 'gc/pacing.c'),
    dusk_dep,
    {'gc-dusk': dusk_dep, 'gc-dusk-static': dusk_static_dep},
  ],
  'dusk_conservative': [gc_workloads, dusk_dep, {'gc-plain': dusk_dep}],
  'dusk_go': [
    goroutine_workloads,
    dusk_dep,
    {'goroutines-dusk': dusk_dep, 'goroutines-dusk-static': dusk_static_dep},
  ],
  'no_gc': [pause_workloads, [], {'gc-none': []}],
}
if get_option('contention_counters')
  workload_builds += {'dusk_counted': [malloc_workloads, dusk_dep, {'malloc-counted': dusk_dep}]}
endif
if libgc.found()
  workload_builds += {'libgc': [gc_workloads, libgc, {'gc-libgc': libgc}]}
endif

# These are separate programs, so that the other programs load no C++ runtime.
if add_languages('cpp', required: false, native: false)
  foreach header : ['malloc', 'mi_malloc']
    programs = {}
    foreach program, link_dependencies : workload_builds[header][2]
      programs += {program + '-cxx': link_dependencies}
    endforeach
    workload_builds += {header + '-cxx': [files('malloc/containers.cpp'), [], programs]}
  endforeach
endif

# Otherwise the compiler would eliminate and merge allocations.
workload_args = []
foreach name : ['malloc', 'calloc', 'realloc', 'aligned_alloc', 'free']
  workload_args += '-fno-builtin-' + name
endforeach

bench_install_dir = get_option('libdir') / 'dusk/bench'
bench_programs = []
foreach header, build : workload_builds
  args = workload_args + ['-DIMPLEMENTATION_HEADER="bench/implementations/@0@.h"'.format(header.split('-')[0])]
  workloads = static_library(
    header + '_workloads',
    'workload.c',
    build[0],
    c_args: args,
    cpp_args: args,
    dependencies: declare_dependency(dependencies: build[1]).partial_dependency(compile_args: true),
    include_directories: private_includes,
    pic: false,
    override_options: ['b_pie=true'],
  )
  foreach program, link_dependencies : build[2]
    bench_programs += executable(
      program,
      objects: workloads.extract_all_objects(recursive: false),
      dependencies: [threads, link_dependencies],
      pie: true,
      install: true,
      install_dir: bench_install_dir,
      install_tag: 'bench',
      install_rpath: '$ORIGIN/../..',
    )
  endforeach
endforeach

foreach directory : ['go', 'java', 'programs']
  install_subdir(directory, install_dir: bench_install_dir, install_tag: 'bench')
endforeach
subdir('scheme')
subdir('libgc')
