alloc_sources = []
subdir('malloc')
subdir('pages')
