# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
set(emulator ${PROJECT_SOURCE_DIR}/emulator)
softhca_fuzz_target(nldev
  SOURCES nldev.c ${emulator}/nldev/device.c ${emulator}/nldev/dispatch.c
          ${emulator}/nldev/outbox.c ${emulator}/nldev/query.c ${emulator}/nldev/resource.c
          ${emulator}/nldev/statistics.c ${emulator}/sysfs/counters.c ${emulator}/sysfs/listing.c
  LIBRARIES emulator_model)
