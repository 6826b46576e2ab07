test('layers', find_program('check_layers.py'), suite: 'layers')
test(
  'layer_checker',
  find_program('check_layers_test.py'),
  env: {'PYTHONDONTWRITEBYTECODE': '1'},
  suite: 'layers',
)
