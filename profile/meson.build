# A program that only calls malloc links these, and not the rest.
heap_profile_sources = files('heap_profile.c')

profile_sources = files(
  'leak_roots.c',
  'leak_search.c',
  'leaks.c',
  'why_alive.c',
)
