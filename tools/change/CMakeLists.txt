# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
target_sources(softhca PRIVATE call.c fault.c fault_kind.c set.c)
target_link_libraries(softhca PRIVATE emulator_model softhca_runtime)
