# libFuzzer comes with Clang, whichever compiler builds the rest.
clang = find_program('clang-22', required: get_option('tests'))
if not clang.found() or meson.is_cross_build() or not get_option('command')
  subdir_done()
endif

fuzz_flags = [
  '-std=gnu23',
  '-D_GNU_SOURCE',
  '-O1',
  '-g',
  '-fsanitize=fuzzer,address,undefined',
  '-fno-sanitize-recover=all',
  # Stack-depth coverage depends on the stack's randomized base address.
  '-fno-sanitize-coverage=stack-depth',
]
foreach directory : ['.', 'include', 'tests']
  fuzz_flags += '-I' + meson.project_source_root() / directory
endforeach
fuzz_flags += '-I' + meson.project_build_root() / 'cli/formats'
fuzz_flags += run_command(
  'pkg-config', '--cflags', '--libs', 'glib-2.0', 'jansson', 'libprotobuf-c',
  check: true,
).stdout().split()

option_sources = upper_option_sources + files(
  '../../alloc/malloc/malloc_options.c',
  '../../alloc/pages/page_options.c',
  '../../base/options/option_text.c',
  '../../base/options/options.c',
)

# The project's compiler builds each target too, for its warnings and for clang-tidy. The fuzzer
# depends on that library, so that a changed header rebuilds it.
fuzzers = {}
foreach name, spec : {
  'settings': [libdusk_static, option_sources],
  'report': [command_library, report_sources + result_sources + files('../../cli/formats/trace_reader.c') + trace_messages[0]],
}
  compile_check = static_library(
    name + '_fuzzer',
    name + '.c',
    include_directories: private_includes,
    dependencies: [glib, support_dep, atomic_ops],
  )
  fuzzers += {
    name: custom_target(
      input: [name + '.c', '../support/require.c', spec[1]],
      output: name + '-fuzzer',
      command: [clang, '@INPUT@', fuzz_flags, '-lm', '-o', '@OUTPUT@'],
      depends: [compile_check, spec[0]],
      build_by_default: true,
    ),
  }
endforeach

generated_trace = custom_target(output: 'generated.trace', command: [make_trace, '2'], capture: true)
samples = meson.current_source_dir() / '../cli/report/samples'
foreach name, spec : {
  'settings': ['settings', 15000, files('settings.seed')],
  'logs': ['report', 1500, [samples / 'round.log', samples / 'go.log']],
  'results': ['report', 20000, samples / 'round.json'],
  'traces': ['report', 10000, [generated_trace, samples / 'v1.trace']],
}
  foreach suite, run_count : {'fuzz': spec[1].to_string(), 'soak': 'soak'}
    test(
      '@0@-@1@'.format(name, suite == 'soak' ? 'fuzz-soak' : suite),
      find_program('run'),
      args: [fuzzers[spec[0]], run_count, files(spec[0] + '.dict'), spec[2]],
      suite: suite,
      timeout: 600,
    )
  endforeach
endforeach
