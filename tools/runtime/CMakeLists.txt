# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
add_library(softhca_runtime STATIC client.c folder.c)
target_link_libraries(softhca_runtime PUBLIC emulator_control softhca_cli)
