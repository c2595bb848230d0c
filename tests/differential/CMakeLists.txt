# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
softhca_test_program(scenario
  SOURCES main.c observe.c pair.c objects.c queues.c states.c traffic.c datagrams.c windows.c
          notification.c raw_uverbs.c raw_netlink.c
  LIBRARIES test_rig)
