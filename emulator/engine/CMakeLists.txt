# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
add_library(emulator_engine STATIC
  atomic.c attach.c calculate.c carry.c completion.c connected.c copy.c datagram.c
  doorbell.c express.c failure.c faults.c gather.c heat.c keys.c lock.c mappings.c outcome.c pace.c peers.c
  receive.c requester.c retry.c ring_views.c route.c windows.c work.c)
target_link_libraries(emulator_engine PUBLIC emulator_headers emulator_calc softhca_common
  Threads::Threads)
set_target_properties(emulator_engine PROPERTIES C_VISIBILITY_PRESET hidden)

# A message passes through a dozen of these files, and the express path is flattened across them.
# The objects also hold ordinary code, which the supervisor and the tests link. After so many checks
# GCC would guess that the path is rarely taken, and optimise it for size.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND NOT SOFTHCA_SANITIZE)
  target_compile_options(emulator_engine PRIVATE -flto -ffat-lto-objects -fno-plt
                         -fno-guess-branch-probability --param=early-inlining-insns=60)
  target_link_options(emulator_engine INTERFACE
    "$<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>,-flto-partition=one,-fno-lto>")
endif()
