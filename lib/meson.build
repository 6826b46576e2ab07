library_options = {
  'include_directories': private_includes,
  'dependencies': [threads, atomic_ops],
  'gnu_symbol_visibility': 'hidden',
}
# base/sanitizers.h explains why the library itself is never instrumented.
library_args = ['-fno-semantic-interposition', '-fno-plt', '-fno-sanitize=address,thread']
if not is_glibc
  # On musl, thread-local variables have no static TLS offset, and TLS descriptors are the fastest
  # way to address them.
  library_args += cc.get_supported_arguments('-mtls-dialect=gnu2')
endif

# A program that only calls malloc accepts every setting: see base/options/options.h.
upper_option_sources = files('../gc/heap/gc_options.c', '../runtime/sched/sched_options.c')

# Each layer is compiled once, for the shared library, the static one and the tests of internals.
# The static library is post-processed with binutils, which cannot read LTO objects.
object_options = library_options + {'pic': true, 'override_options': ['b_lto=false']}
lower_layers = static_library(
  'lower_layers',
  base_sources + alloc_sources + upper_option_sources + heap_profile_sources,
  c_args: library_args,
  kwargs: object_options,
)
upper_layers = static_library(
  'upper_layers',
  files('out_of_line.c') + gc_sources + runtime_sources + profile_sources,
  # Goroutines switch stacks without a shadow stack, so no object here may claim to support one.
  c_args: library_args + [cpu == 'x86_64' ? '-fcf-protection=none' : '-mbranch-protection=none'],
  kwargs: object_options,
)
static_wrappers = static_library(
  'static_wrappers',
  wrapper_sources,
  c_args: library_args + ['-DWRAP_AT_LINK_TIME'],
  kwargs: object_options,
)
optional_wrappers = static_library(
  'optional_wrappers',
  optional_wrapper_sources,
  c_args: library_args + ['-DWRAP_AT_LINK_TIME'],
  kwargs: object_options,
)

# nodelete: threads keep pointers to dusk's destructors and signal handler after a dlclose.
# now: the lazy binder needs more stack than a signal handler or a goroutine may have.
# eh-frame-hdr: the heap profiler unwinds through this library, and musl's specs omit the flag.
libdusk = shared_library(
  'dusk',
  wrapper_sources + optional_wrapper_sources,
  c_args: library_args,
  link_whole: [lower_layers, upper_layers],
  link_args: ['-Wl,-z,nodelete,-z,initfirst,-z,now,-z,relro,-Bsymbolic-functions,--eh-frame-hdr'],
  soversion: 0,
  install: true,
  kwargs: library_options,
)

libdusk_static = custom_target(
  'libdusk.a',
  input: [lower_layers, optional_wrappers, upper_layers, static_wrappers],
  output: 'libdusk.a',
  command: [
    find_program('make-archive'),
    find_program('ld'),
    find_program('ar'),
    find_program('objcopy'),
    find_program('readelf'),
    '@OUTPUT@',
    '@INPUT@',
  ],
  install: true,
  install_dir: get_option('libdir'),
  install_tag: 'devel',
)

malloc_name_options = library_options + {
  'c_args': library_args + ['-fno-builtin', '-ftls-model=initial-exec'],
  'override_options': ['b_lto=false'],
  'install': true,
}
libdusk_malloc = shared_library(
  'dusk-malloc',
  malloc_name_sources,
  '../compat/malloc/preload_check.c',
  link_with: libdusk,
  link_args: ['-Wl,-z,nodelete,-z,now,--eh-frame-hdr'],
  install_rpath: '$ORIGIN',
  soversion: 0,
  kwargs: malloc_name_options,
)
libdusk_malloc_static = static_library(
  'dusk-malloc',
  malloc_name_sources,
  kwargs: malloc_name_options + {'c_args': malloc_name_options['c_args'] + ['-DLINKED_STATICALLY']},
)

user_args = ['-fstack-clash-protection']

# With it a panic runs C's cleanup attributes. A musl wrapper around a glibc compiler has no
# unwinder that it can link.
cleanup_program = '''
  #include <stdio.h>
  static void print(const char **text) { puts(*text); }
  int main(void) { __attribute__((cleanup(print))) const char *text = ""; return puts(text); }
'''
if cc.links(cleanup_program, args: '-fexceptions', name: 'cleanups with -fexceptions')
  user_args += '-fexceptions'
endif

# Heap profiles need the unwind table index, which a static link omits by default.
static_link_args = ['-Wl,--eh-frame-hdr']
foreach name : wrapped_calls
  static_link_args += '-Wl,--wrap=' + name
endforeach

# A program whose only calls to malloc are in other libraries must still get dusk's.
keep_malloc_args = ['-Wl,--undefined=malloc']
static_malloc_args = is_glibc ? [] : ['-Wl,--wrap=fflush']

user_options = {
  'include_directories': public_includes,
  'compile_args': user_args,
  'dependencies': threads,
}
dusk_dep = declare_dependency(link_with: libdusk, kwargs: user_options)
dusk_static_dep = declare_dependency(
  link_with: libdusk_static,
  link_args: static_link_args,
  kwargs: user_options,
)
dusk_malloc_dep = declare_dependency(
  link_with: [libdusk_malloc, libdusk],
  link_args: '-Wl,--push-state,--no-as-needed,@0@,--pop-state'.format(libdusk_malloc.full_path()),
  kwargs: user_options,
)
dusk_malloc_static_dep = declare_dependency(
  link_with: [libdusk_malloc_static, libdusk_static],
  link_args: keep_malloc_args + static_malloc_args + static_link_args,
  kwargs: user_options,
)

# For white-box tests: the whole library, under its internal names.
dusk_internals_dep = declare_dependency(
  link_with: [optional_wrappers, static_wrappers, upper_layers],
  link_whole: lower_layers,
  link_args: static_link_args,
  include_directories: private_includes,
  compile_args: user_args,
  dependencies: [threads, atomic_ops],
)

pkg = import('pkgconfig')
pkg.generate(
  name: 'dusk',
  description: 'An allocator, a concurrent garbage collector and goroutines',
  libraries: ['-L${libdir}', '-ldusk'],
  libraries_private: static_link_args + ['-pthread'],
  extra_cflags: user_args,
)
pkg.generate(
  name: 'dusk-malloc',
  description: 'malloc and its family, on dusk',
  libraries: ['-L${libdir}', '-Wl,--push-state,--no-as-needed,-ldusk-malloc,--pop-state'] + keep_malloc_args,
  libraries_private: static_malloc_args,
  requires: 'dusk',
)
