# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# A test for each rule of the verbs, through libibverbs alone. tests/system/test_verbs.py runs them.
softhca_test_program(verbs_rules
  SOURCES datagram.c extended.c faults.c link.c main.c memory.c objects.c processes.c queues.c
          transport.c windows.c
  LIBRARIES test_rig)
