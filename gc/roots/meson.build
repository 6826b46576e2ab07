gc_sources += files(
  'foreign_memory.c',
  'handle.c',
  'libc_roots.c',
  'module_roots.c',
  'pending_stores.c',
  'providers.c',
  'registered_roots.c',
  'root_block.c',
  'snapshot.c',
  'stacks.c',
)
