# Saved results and gctrace logs. Their only dependency is jansson.
jansson = dependency('jansson')
result_sources = files(
  '../allocation.c',
  'curve.c',
  'extension.c',
  'gctrace.c',
  'metric.c',
  'result_file.c',
  'result_reader.c',
  'result_writer.c',
  'series.c',
  'statistics.c',
  'utilisation.c',
)

protobuf = dependency('libprotobuf-c')
trace_messages = custom_target(
  input: 'perfetto.proto',
  output: ['perfetto.pb-c.c', 'perfetto.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)

# Gives "cli/formats/trace_reader.h", and "perfetto.pb-c.h" for packets themselves.
trace_reader = declare_dependency(
  sources: [files('trace_reader.c'), trace_messages],
  include_directories: include_directories('.'),
  dependencies: protobuf,
)
