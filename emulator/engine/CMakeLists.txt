# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
add_library(emulator_engine STATIC
  atomic.c attach.c calc.c completion.c datagram.c doorbell.c explain.c flush.c inject.c
  late_receive.c link.c network.c pace.c receive.c recovery.c requester.c responder.c retry.c
  route.c schedule.c send_queue.c send_wqe.c thread.c wake.c
  history.c trace.c trace_ring.c
  device/fabric.c device/key.c device/network.c device/qp.c device/queues.c
  memory/copy.c memory/inline_recv.c memory/keys.c memory/mappings.c memory/processes.c
  memory/rings.c memory/trust.c memory/windows.c)
target_link_libraries(emulator_engine PUBLIC emulator_control emulator_calc emulator_model
  softhca_common Threads::Threads)
set_target_properties(emulator_engine PROPERTIES C_VISIBILITY_PRESET hidden)

# A message passes through a dozen of these files, and in the shim they become one function. The
# objects also hold ordinary code, which the supervisor and the tests link.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND NOT SOFTHCA_SANITIZE)
  # Left alone, GCC takes the end of so long a function for cold and optimises it for size, and
  # packs a completion's fields into vectors, which costs more than storing them.
  target_compile_options(emulator_engine PRIVATE -flto -ffat-lto-objects -fno-plt
    -fno-tree-slp-vectorize --param=hot-bb-frequency-fraction=1000000
    --param=early-inlining-insns=60)
  # It also clears and copies small structs with string instructions, which are slow to start.
  # Calls of memset() are no way out: ThreadSanitizer would see them, and not the engine's locks.
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_compile_options(emulator_engine PRIVATE -mstringop-strategy=unrolled_loop)
  endif()
  target_link_options(emulator_engine INTERFACE
    "$<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>,-flto-partition=one,-fno-lto>")
endif()
