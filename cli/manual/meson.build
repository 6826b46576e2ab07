# The page is made from the command's own --help, so a cross build has none.
manual = []
if not meson.is_cross_build()
  manual = custom_target(
    input: ['dusk.h2m', 'help'],
    output: 'dusk.1',
    command: [find_program('help2man'), '--no-info', '--include=@INPUT0@', '--output=@OUTPUT@', '@INPUT1@'],
    env: {'DUSK': dusk_command.full_path()},
    depends: dusk_command,
    install: true,
    install_dir: get_option('mandir') / 'man1',
    install_tag: 'man',
  )
endif
