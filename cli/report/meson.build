# All but command.c, which the fuzzers do without.
report_sources = files(
  'axis.c',
  'chart.c',
  'document.c',
  'html.c',
  'input.c',
  'label.c',
  'log_input.c',
  'quantity.c',
  'recording.c',
  'recording_section.c',
  'result_charts.c',
  'result_section.c',
  'source.c',
  'svg.c',
  'terminal.c',
  'timeline_chart.c',
  'trace_input.c',
)
glib = dependency('glib-2.0', version: '>=2.68', include_type: 'system')
