# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
softhca_test_program(hold-objects SOURCES hold_objects.c LIBRARIES test_rig)
softhca_test_program(every-verb SOURCES every_verb.c LIBRARIES ibverbs-ext-static)
