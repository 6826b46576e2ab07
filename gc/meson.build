gc_sources = files('weak.c')
wrapper_sources = []
wrapped_calls = []
