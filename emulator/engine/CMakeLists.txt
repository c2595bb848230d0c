# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
add_library(emulator_engine STATIC
  atomic.c attach.c batch.c calculate.c carry.c completion.c connected.c copy.c datagram.c
  doorbell.c failure.c faults.c gather.c heat.c keys.c lock.c mappings.c outcome.c pace.c peers.c
  receive.c requester.c retry.c ring_views.c route.c windows.c work.c)
target_link_libraries(emulator_engine PUBLIC emulator_headers emulator_calc softhca_common
  Threads::Threads)
set_target_properties(emulator_engine PROPERTIES C_VISIBILITY_PRESET hidden)
