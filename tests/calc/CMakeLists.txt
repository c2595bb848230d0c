# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
add_library(calc_reference STATIC reference.c)
target_link_libraries(calc_reference PUBLIC test_rig m)

softhca_unit_test(calc_arithmetic SOURCES arithmetic.c kernel_64.c
                  LIBRARIES calc_reference emulator_calc)
# Its vectors are wider than the registers, which matters only to calls that are never made.
set_source_files_properties(kernel_64.c PROPERTIES COMPILE_OPTIONS -Wno-psabi)

softhca_test_program(calc_posting SOURCES posting.c LIBRARIES calc_reference ibverbs-ext)
