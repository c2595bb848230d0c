# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
softhca_test_program(fabric_echo SOURCES fabric_echo.c LIBRARIES softhca_fabric_file)
