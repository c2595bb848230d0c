# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
add_library(emulator_supervisor STATIC
  change.c change_events.c connection.c file.c loop.c messages.c pool.c process.c request.c
  session.c shared.c supervisor.c)
target_link_libraries(emulator_supervisor PUBLIC emulator_control emulator_engine emulator_model)
