# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only

# Builds every fuzz target and nothing else.
add_custom_target(fuzzers)

# softhca_fuzz_target(NAME SOURCES ... [LIBRARIES ...]) makes tests/bin/fuzz-NAME, and a test that
# replays corpus/NAME. With SOFTHCA_FUZZ the program is a libFuzzer binary.
function(softhca_fuzz_target name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(fuzz-${name} ${ARG_SOURCES})
  target_link_libraries(fuzz-${name} PRIVATE Threads::Threads ${ARG_LIBRARIES})
  if(SOFTHCA_FUZZ)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz-${name} PRIVATE replay.c)
  endif()
  add_dependencies(fuzzers fuzz-${name})

  file(GLOB corpus CONFIGURE_DEPENDS corpus/${name}/*)
  if(NOT corpus)
    message(FATAL_ERROR "tests/fuzz/corpus/${name} holds no input")
  endif()
  add_test(NAME fuzz.${name} COMMAND fuzz-${name} ${corpus})
  set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz TIMEOUT 120)
endfunction()

file(GLOB declarations CONFIGURE_DEPENDS *.cmake)
foreach(declaration IN LISTS declarations)
  include(${declaration})
endforeach()
