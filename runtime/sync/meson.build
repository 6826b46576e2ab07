runtime_sources += files(
  'channel.c',
  'cond.c',
  'context.c',
  'io.c',
  'mutex.c',
  'object_pool.c',
  'once.c',
  'rwmutex.c',
  'select.c',
  'timer.c',
  'waitgroup.c',
)
