# Meson gives a directory inside the prefix as a relative path, and `/` keeps an absolute one as it is.
to_prefix = get_option('prefix')
if not get_option('bindir').startswith('/')
  to_prefix = '.'
  foreach part : get_option('bindir').split('/')
    to_prefix = part == '.' ? to_prefix : to_prefix / '..'
  endforeach
endif

installed_command = executable(
  'dusk',
  layout_source,
  c_args: [
    library_name_args,
    '-DTO_LIBRARIES="@0@"'.format(to_prefix / get_option('libdir')),
    '-DTO_LIBGC="@0@"'.format(to_prefix / libgc_install_dir),
    '-DTO_BENCH_PROGRAMS="@0@"'.format(to_prefix / bench_install_dir),
    '-DTO_BENCH_SOURCES="@0@"'.format(to_prefix / bench_install_dir),
    '-DTO_PEERS="@0@"'.format(to_prefix),
  ],
  install: true,
  kwargs: command_options,
)
