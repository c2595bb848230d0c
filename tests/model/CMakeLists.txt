# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
add_library(model_test_support STATIC support.c)
target_link_libraries(model_test_support PUBLIC softhca_fabric_file PkgConfig::CMOCKA)
softhca_test_program(fabric_echo SOURCES fabric_echo.c LIBRARIES model_test_support)
foreach(name defaults network reader round_trip settings version1)
  softhca_unit_test(model_${name} SOURCES ${name}.c LIBRARIES model_test_support)
endforeach()
target_compile_definitions(model_version1 PRIVATE
                           VERSION1_FILE="${CMAKE_CURRENT_SOURCE_DIR}/version1.yaml")
target_compile_definitions(model_network PRIVATE
                           NETWORK_FILE="${CMAKE_CURRENT_SOURCE_DIR}/network.yaml")
