project(
  'dusk',
  'c',
  version: '0.1.0',
  meson_version: '>=1.12.0',
  default_options: [
    # The fallback only lets an old compiler reach the version check below.
    'c_std=gnu23,gnu11',
    'cpp_std=gnu++23',
    'warning_level=2',
    'optimization=2',
    'debug=true',
  ],
)

cc = meson.get_compiler('c')
minimum_version = {'gcc': '16', 'clang': '22'}.get(cc.get_id(), '')
if minimum_version == '' or cc.version().version_compare('<' + minimum_version)
  error(
    'dusk needs GCC 16 or Clang 22, or later, but the C compiler is @0@ @1@.'.format(cc.get_id(), cc.version()),
    'Configure an empty build directory with CC=gcc-16 CXX=g++-16, or CC=clang-22 CXX=clang++-22.',
  )
endif

cpu = host_machine.cpu_family()
if cpu not in ['x86_64', 'aarch64']
  error('dusk runs on x86-64 and aarch64 only, and this is ' + cpu)
endif

is_glibc = cc.get_define('__GLIBC__', prefix: '#include <stdint.h>') != ''

add_project_arguments(
  '-D_GNU_SOURCE',
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wvla',
  language: 'c',
)

# Debuggers and profilers identify a binary by its build ID, which not every linker adds by default.
add_project_link_arguments('-Wl,--build-id', language: ['c', 'cpp'])

if get_option('contention_counters')
  add_project_arguments('-DDUSK_CONTENTION_COUNTERS', language: 'c')
endif

# A subproject inherits its parent's optimization level, which defaults to 0, and its -Dc_std.
if meson.is_subproject() and get_option('optimization') == '0'
  add_project_arguments('-O2', language: 'c')
endif
if meson.is_subproject() and get_option('c_std') != 'gnu23'
  add_project_arguments('-std=gnu23', language: 'c')
endif

public_includes = include_directories('include')
private_includes = include_directories('.', 'include')
threads = dependency('threads')
atomic_ops = dependency('atomic_ops').partial_dependency(compile_args: true)

# Lowest layer first. tests/layers/check_layers.py enforces the order.
subdir('base')
subdir('alloc')
subdir('gc')
subdir('runtime')
subdir('profile')
subdir('compat')

# Defines dusk_dep, dusk_static_dep, dusk_malloc_dep and dusk_malloc_static_dep.
subdir('lib')
subdir('compat/libgc')
subdir('packaging')

install_subdir('include', install_dir: get_option('includedir'), install_tag: 'devel', strip_directory: true)

if meson.is_subproject()
  subdir_done()
endif

subdir('examples')
subdir('examples/scheme')

if get_option('command')
  subdir('bench')
  subdir('cli')
endif
if get_option('tests').allowed()
  subdir('tests')
endif
