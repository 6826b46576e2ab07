# name: [header of implementations/, further sources, overriding include directories, dependencies]
scheme_builds = {'dusk': ['dusk_gc', [], [], dusk_dep]}
if libgc.found()
  scheme_builds += {'libgc': ['libgc', files('libgc/shim.c'), include_directories('libgc'), libgc]}
endif

foreach name, build : scheme_builds
  bench_programs += executable(
    'on-' + name,
    'host.c',
    '../workload.c',
    scheme_sources,
    build[1],
    # Both get the stack probes that dusk asks for.
    c_args: user_args + ['-DIMPLEMENTATION_HEADER="bench/implementations/@0@.h"'.format(build[0])],
    include_directories: [build[2], private_includes],
    dependencies: [threads, build[3]],
    install: true,
    install_dir: bench_install_dir / 'scheme',
    install_tag: 'bench',
    install_rpath: '$ORIGIN/../../..',
  )
endforeach

install_subdir('programs', install_dir: bench_install_dir / 'scheme', install_tag: 'bench')
