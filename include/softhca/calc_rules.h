/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which calculations a device accepts. The provider checks when posting, the device again. */
#ifndef SOFTHCA_CALC_RULES_H
#define SOFTHCA_CALC_RULES_H

#include <softhca/rings.h>
#include <softhca/wire.h>

/* The values of enum ibvx_calc_op and enum ibvx_calc_type, which need libibverbs' headers. */
enum {
	SOFTHCA_CALC_ADD = 1,
	SOFTHCA_CALC_MAX,
	SOFTHCA_CALC_AND,
	SOFTHCA_CALC_OR,
	SOFTHCA_CALC_XOR,
	SOFTHCA_CALC_MIN,
	SOFTHCA_CALC_SWAP_ENDIANNESS,
};

enum {
	SOFTHCA_CALC_INT32,
	SOFTHCA_CALC_UINT32,
	SOFTHCA_CALC_INT64,
	SOFTHCA_CALC_UINT64,
	SOFTHCA_CALC_FLOAT32,
	SOFTHCA_CALC_FLOAT64,
};

static inline uint32_t softhca_calc_element_size(uint32_t type)
{
	return type <= SOFTHCA_CALC_UINT32 || type == SOFTHCA_CALC_FLOAT32 ? 4 : 8;
}

/* NULL if the request is within the capabilities; otherwise the rule that it breaks. */
static inline const char *softhca_calc_check(const struct softhca_calc_caps *caps, uint32_t op,
					     uint32_t type, uint32_t rows,
					     const struct softhca_sge *vectors, uint32_t count)
{
	if (!count || count > caps->max_vector_count)
		return "the number of vectors is not between 1 and max_vector_count";
	for (uint32_t i = 1; i < count; i++)
		if (vectors[i].length != vectors[0].length)
			return "the vectors differ in length";
	if (vectors[0].length > caps->max_chunk_size)
		return "a vector is longer than max_chunk_size";
	if (op == SOFTHCA_CALC_MATRIX) {
		if (!caps->calc_matrix)
			return "the device has no matrix calculation";
		if (!rows || rows > caps->max_vector_count)
			return "the number of rows is not between 1 and max_vector_count";
		return NULL;
	}
	if (!op || op > SOFTHCA_CALC_SWAP_ENDIANNESS || !(caps->op_cap & 1U << op))
		return "the operation is not in op_cap";
	if (type > SOFTHCA_CALC_FLOAT64)
		return "the element type is unknown";
	if (vectors[0].length % softhca_calc_element_size(type))
		return "a vector's length is not a whole number of elements";
	if (op == SOFTHCA_CALC_SWAP_ENDIANNESS && count != 1)
		return "SWAP_ENDIANNESS takes one vector";
	return NULL;
}

#endif
