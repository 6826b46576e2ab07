# A user's project. SOURCES is a copy of dusk's examples and tests.
cmake_minimum_required(VERSION 4.4)
project(user C)

find_package(dusk 0.1 REQUIRED)
add_compile_definitions(_GNU_SOURCE)

file(GLOB scheme_sources ${SOURCES}/examples/scheme/*.c)
add_executable(scheme ${scheme_sources})
add_executable(ring ${SOURCES}/examples/ring.c)
add_executable(workers ${SOURCES}/examples/workers.c)
add_executable(server ${SOURCES}/examples/server.c ${SOURCES}/examples/http.c)
foreach(example scheme ring workers server)
  target_link_libraries(${example} dusk::dusk)
endforeach()

foreach(library static malloc)
  add_executable(user-${library} ${SOURCES}/tests/cli/user.c)
  target_link_libraries(user-${library} dusk::${library})
endforeach()
