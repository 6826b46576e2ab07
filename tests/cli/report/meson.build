make_trace = executable(
  'make_trace',
  'make_trace.c',
  trace_messages,
  include_directories: [private_includes, include_directories('../../../cli/formats')],
  dependencies: protobuf,
)

report_test = executable(
  'report_test',
  '../scratch.c',
  'command_test.c',
  'log_test.c',
  'result_test.c',
  'summary.c',
  'trace_test.c',
  c_args: cli_test_args + [
    '-DMAKE_TRACE="@0@"'.format(make_trace.full_path()),
    '-DGC_PROGRAM="@0@"'.format(meson.project_build_root() / 'bench/gc-dusk'),
  ],
  include_directories: private_includes,
  dependencies: [criterion, support_dep],
)
test('report', report_test, depends: [command_targets, make_trace, manual], suite: 'report', timeout: 600)

# Debian's Selenium is installed for Debian's Python, which need not be the first on the PATH.
test(
  'report-browser',
  find_program('/usr/bin/python3', 'python3'),
  args: [files('browser_test.py'), dusk_command.full_path(), make_trace.full_path()],
  depends: [dusk_command, make_trace],
  suite: 'report',
  timeout: 600,
)
