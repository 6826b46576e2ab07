# Everything except the command and its goroutines. The benchmarks also build these on libgc.
scheme_sources = files(
  'compile.c',
  'data.c',
  'eval.c',
  'file.c',
  'intrinsic.c',
  'list.c',
  'number.c',
  'primitive.c',
  'print.c',
  'read.c',
  'scheme.c',
  'symbol.c',
  'syntax.c',
  'value.c',
)

scheme = executable('scheme', 'goroutine.c', 'main.c', scheme_sources, dependencies: dusk_dep)
