/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "reference.h"

#include "rig/base.h"

#include <byteswap.h>
#include <math.h>
#include <softhca/calc_rules.h>
#include <string.h>

union element {
	int32_t i32;
	uint32_t u32;
	int64_t i64;
	uint64_t u64;
	float f32;
	double f64;
};

static bool is_nan(unsigned int type, union element x)
{
	return (type == SOFTHCA_CALC_FLOAT32 && isnan(x.f32)) ||
	       (type == SOFTHCA_CALC_FLOAT64 && isnan(x.f64));
}

static bool float_below(double a, double b)
{
	return a == b ? signbit(a) && !signbit(b) : a < b;
}

static bool below(unsigned int type, union element a, union element b)
{
	switch (type) {
	case SOFTHCA_CALC_INT32:
		return a.i32 < b.i32;
	case SOFTHCA_CALC_UINT32:
		return a.u32 < b.u32;
	case SOFTHCA_CALC_INT64:
		return a.i64 < b.i64;
	case SOFTHCA_CALC_UINT64:
		return a.u64 < b.u64;
	case SOFTHCA_CALC_FLOAT32:
		return float_below(a.f32, b.f32);
	default:
		return float_below(a.f64, b.f64);
	}
}

static union element sum(unsigned int type, union element a, union element b)
{
	if (type == SOFTHCA_CALC_FLOAT32)
		a.f32 += b.f32;
	else if (type == SOFTHCA_CALC_FLOAT64)
		a.f64 += b.f64;
	else if (softhca_calc_element_size(type) == 4)
		a.u32 += b.u32;
	else
		a.u64 += b.u64;
	return a;
}

static union element combine(unsigned int op, unsigned int type, union element a, union element b)
{
	switch (op) {
	case SOFTHCA_CALC_ADD:
		return sum(type, a, b);
	case SOFTHCA_CALC_MAX:
		return is_nan(type, b) || (!is_nan(type, a) && below(type, a, b)) ? b : a;
	case SOFTHCA_CALC_MIN:
		return is_nan(type, b) || (!is_nan(type, a) && below(type, b, a)) ? b : a;
	case SOFTHCA_CALC_AND:
		return (union element){ .u64 = a.u64 & b.u64 };
	case SOFTHCA_CALC_OR:
		return (union element){ .u64 = a.u64 | b.u64 };
	default:
		return (union element){ .u64 = a.u64 ^ b.u64 };
	}
}

static union element finish(unsigned int op, unsigned int type, union element x)
{
	bool numeric = op == SOFTHCA_CALC_ADD || op == SOFTHCA_CALC_MAX || op == SOFTHCA_CALC_MIN;
	bool narrow = softhca_calc_element_size(type) == 4;

	if (op == SOFTHCA_CALC_SWAP_ENDIANNESS)
		return narrow ? (union element){ .u32 = bswap_32(x.u32) } :
				(union element){ .u64 = bswap_64(x.u64) };
	if (numeric && is_nan(type, x))
		return narrow ? (union element){ .u32 = 0x7fc00000 } :
				(union element){ .u64 = 0x7ff8000000000000 };
	return x;
}

void reference_vectors(unsigned int op, unsigned int type, void *out, const void *const *in,
		       unsigned int count, size_t size)
{
	size_t width = softhca_calc_element_size(type);

	for (size_t at = 0; at < size; at += width) {
		union element result = { .u64 = 0 }, next = { .u64 = 0 };

		for (unsigned int i = 0; i < count; i++) {
			memcpy(&next, (const char *)in[i] + at, width);
			result = i ? combine(op, type, result, next) : next;
		}
		result = finish(op, type, result);
		memcpy((char *)out + at, &result, width);
	}
}

static uint8_t gf_multiply(unsigned int a, unsigned int b)
{
	unsigned int product = 0;

	for (; b; b >>= 1) {
		product ^= b & 1 ? a : 0;
		a = a << 1 ^ (a & 0x80 ? 0x11d : 0);
	}
	return product;
}

void reference_matrix(const uint8_t *matrix, unsigned int rows, uint8_t *out, const void *const *in,
		      unsigned int count, size_t size)
{
	memset(out, 0, rows * size);
	for (unsigned int row = 0; row < rows; row++, out += size)
		for (unsigned int i = 0; i < count; i++, matrix++)
			for (size_t at = 0; at < size; at++)
				out[at] ^= gf_multiply(*matrix, ((const uint8_t *)in[i])[at]);
}

/* Made of a float's three fields; their extremes are the integers' extremes too. */
static uint64_t random_element(unsigned int bits, uint64_t *random)
{
	unsigned int fraction_bits = bits == 32 ? 23 : 52;
	uint64_t fraction_max = (1ULL << fraction_bits) - 1;
	uint64_t exponent_max = bits == 32 ? 0xff : 0x7ff;
	uint64_t noise = random_next(random);
	uint64_t fractions[] = { 0, 1, fraction_max, fraction_max / 2 + 1, noise & fraction_max };
	uint64_t exponents[] = { 0, 0, 1, exponent_max - 1, exponent_max };
	uint64_t exponent = exponent_max / 2 + random_below(random, 8);
	uint64_t fraction = noise & fraction_max;

	/* Most are of like size, so that sums round and their order shows. */
	if (!random_below(random, 4)) {
		exponent = exponents[random_below(random, ARRAY_SIZE(exponents))];
		fraction = fractions[random_below(random, ARRAY_SIZE(fractions))];
	}
	return (noise >> 63) << (bits - 1) | exponent << fraction_bits | fraction;
}

void fill_elements(void *vector, size_t size, unsigned int type, uint64_t *random)
{
	size_t width = softhca_calc_element_size(type);

	for (size_t at = 0; at < size; at += width) {
		union element x = { .u64 = random_element(8 * width, random) };

		if (width == 4)
			x.u32 = (uint32_t)x.u64;
		memcpy((char *)vector + at, &x, width);
	}
}
