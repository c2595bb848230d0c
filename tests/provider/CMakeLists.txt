# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
softhca_test_program(provider_probe SOURCES probe.c LIBRARIES test_rig ${CMAKE_DL_LIBS})
softhca_test_program(provider_on_fabric SOURCES on_fabric.c LIBRARIES test_rig)
if(TARGET softhca_provider)
  softhca_unit_test(provider_slots SOURCES slots.c LIBRARIES softhca_provider_verbs)
  softhca_unit_test(provider_queues SOURCES queues.c fake_device.c LIBRARIES softhca_provider_verbs)
  target_link_options(provider_queues PRIVATE LINKER:--wrap=write,--wrap=sched_yield)
endif()
