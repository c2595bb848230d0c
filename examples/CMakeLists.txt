# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only

foreach(name allreduce erasure)
  add_executable(example_${name} ${name}.c ranks.c)
  target_link_libraries(example_${name} PRIVATE ibverbs-ext PkgConfig::IBVERBS Threads::Threads)
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endforeach()

add_executable(example_rebalance rebalance.c)
target_link_libraries(example_rebalance PRIVATE ibverbs-ext)
set_target_properties(example_rebalance PROPERTIES OUTPUT_NAME rebalance
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
