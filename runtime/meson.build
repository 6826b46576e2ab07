runtime_sources = []
subdir('containers')
subdir('sched')
subdir('sync')
