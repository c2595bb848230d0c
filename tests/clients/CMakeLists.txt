# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
pkg_check_modules(OPENMPI IMPORTED_TARGET ompi-c)
if(OPENMPI_FOUND)
  softhca_test_program(mpi-check SOURCES mpi_check.c LIBRARIES PkgConfig::OPENMPI)
endif()
