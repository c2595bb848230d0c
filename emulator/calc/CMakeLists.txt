# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
add_library(emulator_calc STATIC baseline.c matrix.c vectors.c)
target_link_libraries(emulator_calc PUBLIC emulator_headers PRIVATE Threads::Threads
                      ${CMAKE_DL_LIBS})

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  target_sources(emulator_calc PRIVATE avx2.c avx512.c)
  set_source_files_properties(avx2.c PROPERTIES COMPILE_OPTIONS -mavx2)
  set_source_files_properties(avx512.c PROPERTIES COMPILE_OPTIONS -mavx512f)
elseif(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  target_link_libraries(emulator_calc PRIVATE m) # for float_mode.h
endif()
