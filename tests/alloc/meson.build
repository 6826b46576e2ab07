test(
  'alloc',
  executable(
    'alloc_test',
    'malloc/check_test.c',
    'malloc/mcentral_test.c',
    'pages/mheap_test.c',
    'pages/page_bitmap_test.c',
    'pages/size_class_test.c',
    link_whole: upper_layers, # for the collector's constructors
    dependencies: [criterion, support_dep, dusk_internals_dep],
  ),
  suite: 'alloc',
  timeout: 120,
)
