http_source = files('http.c')

examples = [
  executable('ring', 'ring.c', dependencies: dusk_dep),
  executable('workers', 'workers.c', dependencies: dusk_dep),
  executable('server', 'server.c', http_source, dependencies: dusk_dep),
]
