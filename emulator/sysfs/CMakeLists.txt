# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
target_sources(emulator_supervisor PRIVATE
  counters.c device.c listing.c netdev.c port.c tree.c views.c)
target_link_libraries(emulator_supervisor PRIVATE softhca_common)
