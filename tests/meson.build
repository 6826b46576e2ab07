if get_option('test_programs')
  # Whatever uses it is then left out. Another build's tests run the rest: see support/platform.h.
  criterion = disabler()
  foreach name : ['support', 'alloc', 'compat/malloc', 'gc', 'runtime/containers', 'runtime']
    subdir(name)
  endforeach
  subdir_done()
endif

criterion = dependency('criterion', required: get_option('tests'))
if not criterion.found()
  subdir_done()
endif

subdir('support')
subdir('include')
subdir('base')
subdir('alloc')
subdir('compat/malloc')
subdir('gc')
subdir('runtime/containers')
subdir('models')
subdir('gc/pacer')
subdir('runtime')
subdir('torture')
subdir('kernels')
subdir('cli')
subdir('profile')
subdir('fuzz')
subdir('layers')
subdir('package')
subdir('examples/scheme')
subdir('compat/libgc')
subdir('docs')
