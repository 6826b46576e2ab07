# The programs of programs/libgc that need compiling, each where its compiler is installed.
# output: [compiler, source, a shell command with those as $1, $2 and $3]
foreach output, build : {
  'neko.n': ['nekoc', 'neko.neko', '"$2" -o "${1%/*}" "$3"'],
  'guile.go': [
    'guile-3.0',
    'guile.scm',
    '"$2" -q -c "(compile-file (cadr (command-line)) #:output-file (caddr (command-line)))" "$3" "$1"',
  ],
  'crystal-program': ['crystal', 'crystal.cr', '"$2" build --release --no-debug -o "$1" "$3"'],
}
  compiler = find_program(build[0], required: false)
  if compiler.found() and not meson.is_cross_build()
    bench_programs += custom_target(
      output,
      input: '../programs/libgc' / build[1],
      output: output,
      command: ['sh', '-c', build[2], '-', '@OUTPUT@', compiler, '@INPUT@'],
      install: true,
      install_dir: bench_install_dir / 'libgc',
      install_tag: 'bench',
    )
  endif
endforeach
