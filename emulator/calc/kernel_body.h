/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Every operation on every type, written once in the compiler's vectors. The including file names
 * the function and the vector size. All else is inlined with a constant operation and type, so the
 * tests on them vanish and each pair gets a loop of its own.
 */
#include "calc/kernels.h"

#include <softhca/calc_rules.h>
#include <stdbool.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

typedef uint64_t vector __attribute__((vector_size(KERNEL_VECTOR_BYTES)));
typedef uint32_t vector_u32 __attribute__((vector_size(KERNEL_VECTOR_BYTES)));
typedef int64_t vector_i64 __attribute__((vector_size(KERNEL_VECTOR_BYTES)));
typedef int32_t vector_i32 __attribute__((vector_size(KERNEL_VECTOR_BYTES)));
typedef double vector_f64 __attribute__((vector_size(KERNEL_VECTOR_BYTES)));
typedef float vector_f32 __attribute__((vector_size(KERNEL_VECTOR_BYTES)));

/* Results in the making at once: enough to hide the latency of a float addition. */
#define UNROLL 4
#define UNROLLED _Pragma("GCC unroll 4")

INLINE bool is_wide(unsigned int type)
{
	return softhca_calc_element_size(type) == 8;
}

INLINE bool is_float(unsigned int type)
{
	return type == SOFTHCA_CALC_FLOAT32 || type == SOFTHCA_CALC_FLOAT64;
}

INLINE bool is_unsigned(unsigned int type)
{
	return type == SOFTHCA_CALC_UINT32 || type == SOFTHCA_CALC_UINT64;
}

INLINE bool compares(unsigned int op)
{
	return op == SOFTHCA_CALC_MIN || op == SOFTHCA_CALC_MAX;
}

INLINE vector splat(unsigned int type, uint32_t narrow, uint64_t wide)
{
	return (vector){ 0 } + (is_wide(type) ? wide : (uint64_t)narrow << 32 | narrow);
}

INLINE vector sign_bit(unsigned int type)
{
	return splat(type, 1U << 31, 1ULL << 63);
}

/* All ones in each element where a is the greater, as signed integers. */
INLINE vector greater(unsigned int type, vector a, vector b)
{
	if (is_wide(type))
		return (vector)((vector_i64)a > (vector_i64)b);
	return (vector)((vector_i32)a > (vector_i32)b);
}

INLINE vector choose(vector mask, vector if_set, vector if_clear)
{
	return (if_set & mask) | (if_clear & ~mask);
}

INLINE vector nan_mask(unsigned int type, vector x)
{
	vector infinity = splat(type, 0x7f800000, 0x7ff0000000000000);

	return greater(type, x & ~sign_bit(type), infinity);
}

/* To signed integers in the same order, and back: the mapping is its own inverse. */
INLINE vector flip_order(unsigned int type, vector x)
{
	if (is_float(type))
		return x ^ (greater(type, (vector){ 0 }, x) & ~sign_bit(type));
	return is_unsigned(type) ? x ^ sign_bit(type) : x;
}

INLINE vector swap_groups(vector x, unsigned int bits, uint64_t low_groups)
{
	return (x & low_groups) << bits | (x >> bits & low_groups);
}

INLINE vector swap_bytes(unsigned int type, vector x)
{
	x = swap_groups(x, 8, 0x00ff00ff00ff00ff);
	x = swap_groups(x, 16, 0x0000ffff0000ffff);
	return is_wide(type) ? swap_groups(x, 32, 0x00000000ffffffff) : x;
}

INLINE vector add(unsigned int type, vector a, vector b)
{
	if (type == SOFTHCA_CALC_FLOAT64)
		return (vector)((vector_f64)a + (vector_f64)b);
	if (type == SOFTHCA_CALC_FLOAT32)
		return (vector)((vector_f32)a + (vector_f32)b);
	return is_wide(type) ? a + b : (vector)((vector_u32)a + (vector_u32)b);
}

/* Loads an input in the form that combine() works on. */
INLINE vector fetch(unsigned int op, unsigned int type, const char *from, size_t bytes)
{
	vector x = { 0 };

	memcpy(&x, from, bytes);
	if (!compares(op))
		return x;
	if (is_float(type)) {
		/* Given the right sign, a NaN lies beyond the infinity that would win. */
		vector nan_sign = nan_mask(type, x) & sign_bit(type);

		x = op == SOFTHCA_CALC_MIN ? x | nan_sign : x & ~nan_sign;
	}
	return flip_order(type, x);
}

INLINE vector combine(unsigned int op, unsigned int type, vector a, vector b)
{
	switch (op) {
	case SOFTHCA_CALC_ADD:
		return add(type, a, b);
	case SOFTHCA_CALC_MAX:
		return choose(greater(type, a, b), a, b);
	case SOFTHCA_CALC_MIN:
		return choose(greater(type, a, b), b, a);
	case SOFTHCA_CALC_AND:
		return a & b;
	case SOFTHCA_CALC_OR:
		return a | b;
	case SOFTHCA_CALC_XOR:
		return a ^ b;
	default:
		return a;
	}
}

INLINE void store(unsigned int op, unsigned int type, char *to, vector x, size_t bytes)
{
	if (op == SOFTHCA_CALC_SWAP_ENDIANNESS)
		x = swap_bytes(type, x);
	if (compares(op))
		x = flip_order(type, x);
	/* CPUs disagree on the sign and payload of the NaN that an addition yields. */
	if (is_float(type) && (compares(op) || op == SOFTHCA_CALC_ADD))
		x = choose(nan_mask(type, x), splat(type, 0x7fc00000, 0x7ff8000000000000), x);
	memcpy(to, &x, bytes);
}

/* Makes that many adjacent vectors of the result, each of that many bytes. */
INLINE void reduce_at(unsigned int op, unsigned int type, struct calc_job job, size_t at,
		      size_t vectors, size_t bytes)
{
	vector sum[UNROLL];

	UNROLLED
	for (size_t v = 0; v < vectors; v++)
		sum[v] = fetch(op, type, (const char *)job.in[0] + at + v * bytes, bytes);
	for (unsigned int i = 1; i < job.count; i++) {
		const char *from = (const char *)job.in[i] + at;

		UNROLLED
		for (size_t v = 0; v < vectors; v++)
			sum[v] =
				combine(op, type, sum[v], fetch(op, type, from + v * bytes, bytes));
	}
	UNROLLED
	for (size_t v = 0; v < vectors; v++)
		store(op, type, (char *)job.out + at + v * bytes, sum[v], bytes);
}

INLINE void reduce(unsigned int op, unsigned int type, struct calc_job job)
{
	size_t element = softhca_calc_element_size(type);
	size_t at = 0;

	for (; job.size - at >= UNROLL * sizeof(vector); at += UNROLL * sizeof(vector))
		reduce_at(op, type, job, at, UNROLL, sizeof(vector));
	for (; job.size - at >= sizeof(vector); at += sizeof(vector))
		reduce_at(op, type, job, at, 1, sizeof(vector));
	for (; job.size - at >= element; at += element)
		reduce_at(op, type, job, at, 1, element);
}

/* For operations to which only an element's size matters. */
INLINE void reduce_integers(unsigned int op, unsigned int type, struct calc_job job)
{
	if (is_wide(type))
		reduce(op, SOFTHCA_CALC_INT64, job);
	else
		reduce(op, SOFTHCA_CALC_INT32, job);
}

INLINE void reduce_numbers(unsigned int op, unsigned int type, struct calc_job job)
{
	if (type == SOFTHCA_CALC_FLOAT32)
		reduce(op, SOFTHCA_CALC_FLOAT32, job);
	else if (type == SOFTHCA_CALC_FLOAT64)
		reduce(op, SOFTHCA_CALC_FLOAT64, job);
	else if (compares(op) && type == SOFTHCA_CALC_UINT32)
		reduce(op, SOFTHCA_CALC_UINT32, job);
	else if (compares(op) && type == SOFTHCA_CALC_UINT64)
		reduce(op, SOFTHCA_CALC_UINT64, job);
	else
		reduce_integers(op, type, job);
}

void KERNEL_NAME(unsigned int op, unsigned int type, struct calc_job job)
{
	switch (op) {
	case SOFTHCA_CALC_ADD:
		reduce_numbers(SOFTHCA_CALC_ADD, type, job);
		break;
	case SOFTHCA_CALC_MAX:
		reduce_numbers(SOFTHCA_CALC_MAX, type, job);
		break;
	case SOFTHCA_CALC_MIN:
		reduce_numbers(SOFTHCA_CALC_MIN, type, job);
		break;
	case SOFTHCA_CALC_AND:
		reduce(SOFTHCA_CALC_AND, SOFTHCA_CALC_INT32, job);
		break;
	case SOFTHCA_CALC_OR:
		reduce(SOFTHCA_CALC_OR, SOFTHCA_CALC_INT32, job);
		break;
	case SOFTHCA_CALC_XOR:
		reduce(SOFTHCA_CALC_XOR, SOFTHCA_CALC_INT32, job);
		break;
	default:
		reduce_integers(SOFTHCA_CALC_SWAP_ENDIANNESS, type, job);
		break;
	}
}
