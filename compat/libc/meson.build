# The interposers that keep alive the pointers that libc holds.
wrapper_sources += files(
  'async_io.c',
  'async_request.c',
  'environment.c',
  'exceptions.c',
  'exit_handlers.c',
  'hash_table.c',
  'kernel_pointers.c',
  'notifications.c',
  'search_tree.c',
  'sort.c',
  'streams.c',
)

wrapped_calls += [
  '__cxa_allocate_exception',
  '__cxa_atexit',
  '__cxa_free_exception',
  'aio_fsync',
  'aio_read',
  'aio_return',
  'aio_write',
  'clearenv',
  'epoll_ctl',
  'fclose',
  'fmemopen',
  'hcreate',
  'hcreate_r',
  'hdestroy',
  'hdestroy_r',
  'hsearch',
  'lio_listio',
  'mq_close',
  'mq_notify',
  'open_memstream',
  'open_wmemstream',
  'pclose',
  'putenv',
  'qsort',
  'qsort_r',
  'setbuf',
  'setbuffer',
  'setenv',
  'setvbuf',
  'sigaltstack',
  'sigqueue',
  'tdelete',
  'tdestroy',
  'timer_create',
  'timer_delete',
  'tsearch',
  'unsetenv',
]

# These get a member of libdusk.a to themselves: glibc warns at each static link that includes them.
optional_wrapper_sources = files('async_lookup.c')

if is_glibc
  wrapped_calls += [
    '__cxa_thread_atexit_impl',
    'aio_fsync64',
    'aio_read64',
    'aio_return64',
    'aio_write64',
    'gai_cancel',
    'getaddrinfo_a',
    'lio_listio64',
    'on_exit',
    'pthread_sigqueue',
  ]
else
  wrapped_calls += ['fdopen', 'hsearch_r']
endif

# The interposers that pin a goroutine while it holds a lock of its thread's.
wrapper_sources += files('cxx_guards.c', 'locked_callbacks.c', 'locks.c')
wrapped_calls += ['__cxa_guard_abort', '__cxa_guard_acquire', '__cxa_guard_release']
wrapped_calls += ['call_once', 'dlclose', 'fopencookie', 'pthread_once']
wrapped_calls += ['flockfile', 'ftrylockfile', 'funlockfile']
foreach operation : ['lock', 'trylock', 'timedlock', 'unlock']
  wrapped_calls += ['mtx_' + operation, 'pthread_mutex_' + operation]
endforeach
foreach operation : ['rdlock', 'tryrdlock', 'timedrdlock', 'wrlock', 'trywrlock', 'timedwrlock', 'unlock']
  wrapped_calls += 'pthread_rwlock_' + operation
endforeach
wrapped_calls += ['pthread_spin_lock', 'pthread_spin_trylock', 'pthread_spin_unlock']
if is_glibc
  wrapped_calls += [
    'pthread_mutex_clocklock',
    'pthread_rwlock_clockrdlock',
    'pthread_rwlock_clockwrlock',
    'register_printf_specifier',
  ]
else
  wrapped_calls += ['__pthread_mutex_unlock', '__pthread_rwlock_unlock']
endif
