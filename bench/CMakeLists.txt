# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# The programs that bench/run starts. Each prints one figure.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(bench_measure STATIC measure.c)
target_link_libraries(bench_measure PUBLIC test_rig)

foreach(name arithmetic floors traffic)
  add_executable(bench_${name} ${name}.c)
  target_link_libraries(bench_${name} PRIVATE bench_measure)
endforeach()
target_link_libraries(bench_arithmetic PRIVATE emulator_calc ${CMAKE_DL_LIBS})
