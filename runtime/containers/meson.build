runtime_sources += files(
  'hash.c',
  'map.c',
  'map_cursor.c',
  'map_growth.c',
  'map_table.c',
  'slice.c',
  'weak_table.c',
)
