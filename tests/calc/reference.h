/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a calculation must yield, worked out one element at a time, and inputs that test it. */
#ifndef TESTS_CALC_REFERENCE_H
#define TESTS_CALC_REFERENCE_H

#include <stddef.h>
#include <stdint.h>

void reference_vectors(unsigned int op, unsigned int type, void *out, const void *const *in,
		       unsigned int count, size_t size);
void reference_matrix(const uint8_t *matrix, unsigned int rows, uint8_t *out, const void *const *in,
		      unsigned int count, size_t size);

/* Random elements, many of them extremes, zeros, subnormals, infinities and NaNs. */
void fill_elements(void *vector, size_t size, unsigned int type, uint64_t *random);

#endif
