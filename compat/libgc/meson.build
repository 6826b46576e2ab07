# libgc.so.1, kept off the default search path. A program's copies of its variables must take precedence,
# so it is not compiled with library_args.
libgc_install_dir = get_option('libdir') / 'dusk'
libgc_sources = files(
  'allocate.c',
  'blocks.c',
  'collection.c',
  'counters.c',
  'debug/allocators.c',
  'debug/diagnostics.c',
  'debug/pointer_checks.c',
  'descriptors.c',
  'events.c',
  'hints.c',
  'kinds.c',
  'library.c',
  'marks.c',
  'output.c',
  'pending_settings.c',
  'range_set.c',
  'roots.c',
  'settings.c',
  'suspension.c',
  'table.c',
  'threads.c',
  'uncollectable.c',
  'weak/disclaim.c',
  'weak/finalizers.c',
  'weak/links.c',
  'weak/toggle_refs.c',
  '../../base/fatal.c',
)
libgc_compat = shared_library(
  'gc',
  libgc_sources,
  c_args: '-fno-plt',
  link_with: libdusk,
  link_args: ['-Wl,-z,nodelete,-z,now,-Bsymbolic-functions'],
  soversion: 1,
  install: true,
  install_dir: libgc_install_dir,
  install_rpath: '$ORIGIN/..',
  kwargs: library_options,
)

# The archive has one member, whose internal symbols are local so that they cannot collide with a program's.
libgc_objects = static_library('gc_objects', libgc_sources, kwargs: object_options)
libgc_static = custom_target(
  'libgc.a',
  input: libgc_objects,
  output: 'libgc.a',
  command: [
    find_program('make-archive'),
    find_program('ld'),
    find_program('ar'),
    find_program('objcopy'),
    '@OUTPUT@',
    '@INPUT@',
  ],
  install: true,
  install_dir: libgc_install_dir,
  install_tag: 'devel',
)

# libdusk must come before libc, whose sleeps and signal calls it interposes.
pkg.generate(
  name: 'dusk-libgc',
  description: 'A libgc-compatible library, on dusk',
  libraries: [
    '-L${libdir}/dusk',
    '-Wl,-rpath,${libdir}/dusk',
    '-lgc',
    '-L${libdir}',
    '-Wl,--push-state,--no-as-needed,-ldusk,--pop-state',
    '-pthread',
  ],
  libraries_private: static_link_args,
)
