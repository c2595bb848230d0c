# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
softhca_unit_test(cli SOURCES cli_test.c LIBRARIES softhca_cli)
softhca_test_program(raw_cat SOURCES raw_cat.c)
