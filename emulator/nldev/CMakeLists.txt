# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
target_sources(emulator_supervisor PRIVATE
  device.c dispatch.c outbox.c query.c resource.c socket.c statistics.c)
