/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The arithmetic of vector CALC. Buffers may have any alignment; out overlaps no input. */
#ifndef EMULATOR_CALC_CALC_H
#define EMULATOR_CALC_CALC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Combines count vectors of size bytes. op and type are the values of enum ibvx_calc_op and enum
 * ibvx_calc_type, and have passed softhca_calc_check().
 *
 * Floats add in list order, rounding to nearest and keeping subnormals, whatever the calling
 * thread's floating-point mode; its mode and flags are left as they were. MIN and MAX put -0 below
 * +0 and yield NaN if any input is one. Every NaN from those three is the positive quiet NaN with
 * no payload. The other operations act on a float's bits.
 */
void calc_vectors(unsigned int op, unsigned int type, void *out, const void *const *in,
		  unsigned int count, size_t size);

/* Loads ISA-L on first use. */
bool calc_matrix_available(void);

/* Writes rows vectors of size bytes to out. Returns 0 or a negative errno. */
int calc_matrix(const uint8_t *matrix, unsigned int rows, void *out, const void *const *in,
		unsigned int count, size_t size);

#endif
