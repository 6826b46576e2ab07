# A user's project, beside a copy of dusk's examples and tests, with a wrap file for dusk.
project('user', 'c', default_options: ['werror=true', 'wrap_mode=forcefallback'])

add_project_arguments('-D_GNU_SOURCE', language: 'c')
dusk = dependency('dusk')

scheme_sources = run_command('sh', '-c', 'echo examples/scheme/*.c', check: true).stdout().split()
executable('scheme', scheme_sources, dependencies: dusk)
executable('ring', 'examples/ring.c', dependencies: dusk)
executable('workers', 'examples/workers.c', dependencies: dusk)
executable('server', 'examples/server.c', 'examples/http.c', dependencies: dusk)

executable('user-static', 'tests/cli/user.c', dependencies: dependency('dusk', static: true))
executable('user-malloc', 'tests/cli/user.c', dependencies: dependency('dusk-malloc'))
