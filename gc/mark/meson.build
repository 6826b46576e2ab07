gc_sources += files(
  'mark.c',
  'mark_queue.c',
  'marker.c',
  'overflow_list.c',
  'packet_pool.c',
  'rescan.c',
  'root_buffer.c',
  'tracer.c',
)
