/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* emulator/calc against the scalar reference, and against values worked out by hand. */
#include "calc/calc.h"
#include "calc/kernels.h"
#include "reference.h"
#include "rig/base.h"

#include <fenv.h>
#include <pthread.h>
#include <setjmp.h>
#include <softhca/calc_rules.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

#define MAX_VECTORS 32
#define MAX_SHIFT 64
#define GUARD 64
#define GUARD_BYTE 0xa5

calc_kernel portable_kernel_64;

/* Misaligned vectors. Each input ends where its allocation does, for AddressSanitizer to watch. */
struct operands {
	unsigned int count;
	size_t size, out_size;
	void *allocations[MAX_VECTORS];
	const void *in[MAX_VECTORS];
	uint8_t *guarded, *out, *expected;
};

static void make_operands(struct operands *o, unsigned int type, unsigned int rows,
			  uint64_t *random)
{
	size_t guarded_size;

	for (unsigned int i = 0; i < o->count; i++) {
		size_t shift = 1 + random_below(random, MAX_SHIFT);
		uint8_t *block = MUST_GET(malloc(shift + o->size));

		pattern_fill(block + shift, o->size, random_next(random));
		fill_elements(block + shift, o->size - o->size % softhca_calc_element_size(type),
			      type, random);
		o->allocations[i] = block;
		o->in[i] = block + shift;
	}
	o->out_size = rows * o->size;
	guarded_size = GUARD + MAX_SHIFT + o->out_size + GUARD;
	o->guarded = memset(MUST_GET(malloc(guarded_size)), GUARD_BYTE, guarded_size);
	o->out = o->guarded + GUARD + random_below(random, MAX_SHIFT);
	o->expected = MUST_GET(malloc(o->out_size + 1));
}

static bool verify_and_free(struct operands *o)
{
	bool right = !memcmp(o->out, o->expected, o->out_size) &&
		     all_bytes_are(o->out - GUARD, GUARD, GUARD_BYTE) &&
		     all_bytes_are(o->out + o->out_size, GUARD, GUARD_BYTE);

	for (unsigned int i = 0; i < o->count; i++)
		free(o->allocations[i]);
	free(o->guarded);
	free(o->expected);
	return right;
}

static void check_case(calc_kernel *kernel, unsigned int op, unsigned int type, size_t elements,
		       uint64_t *random)
{
	struct operands o = {
		.count = op == SOFTHCA_CALC_SWAP_ENDIANNESS ? 1 : 1 + random_size(random, 5),
		.size = elements * softhca_calc_element_size(type),
	};

	make_operands(&o, type, 1, random);
	reference_vectors(op, type, o.expected, o.in, o.count, o.size);
	kernel(op, type, (struct calc_job){ o.out, o.in, o.count, o.size });
	if (!verify_and_free(&o))
		fail_msg("operation %u, type %u, %u vectors of %zu bytes", op, type, o.count,
			 o.size);
}

/* Every length up to two rounds of the widest loop and both its tails, then some long ones. */
static void check_kernel(calc_kernel *kernel)
{
	uint64_t random = 1;

	for (unsigned int op = SOFTHCA_CALC_ADD; op <= SOFTHCA_CALC_SWAP_ENDIANNESS; op++) {
		for (unsigned int type = 0; type <= SOFTHCA_CALC_FLOAT64; type++) {
			for (size_t elements = 0; elements < 192; elements++)
				check_case(kernel, op, type, elements, &random);
			for (int i = 0; i < 4; i++)
				check_case(kernel, op, type, random_below(&random, 5000), &random);
		}
	}
}

static void test_baseline(void **state)
{
	(void)state;
	check_kernel(calc_kernel_baseline);
}

static void test_64_byte_vectors(void **state)
{
	(void)state;
	check_kernel(portable_kernel_64);
}

#ifdef __x86_64__
static void test_avx2(void **state)
{
	(void)state;
	if (!__builtin_cpu_supports("avx2"))
		skip();
	check_kernel(calc_kernel_avx2);
}

static void test_avx512(void **state)
{
	(void)state;
	if (!__builtin_cpu_supports("avx512f"))
		skip();
	check_kernel(calc_kernel_avx512);
}

static void test_widest_kernel_is_chosen(void **state)
{
	calc_kernel *widest = calc_kernel_baseline;

	(void)state;
	if (__builtin_cpu_supports("avx2"))
		widest = calc_kernel_avx2;
	if (__builtin_cpu_supports("avx512f"))
		widest = calc_kernel_avx512;
	assert_true(calc_best_kernel() == widest);
}
#endif

static uint32_t float_result(unsigned int op, uint32_t a, uint32_t b, uint32_t c)
{
	uint32_t result;

	calc_vectors(op, SOFTHCA_CALC_FLOAT32, &result, (const void *[]){ &a, &b, &c }, 3, 4);
	return result;
}

#define SIGN 0x80000000
#define ONE 0x3f800000
#define HALF_ULP_OF_ONE 0x33800000
#define INFINITE 0x7f800000
#define QUIET_NAN 0x7fc00000
#define SIGNALLING_NAN 0x7f800123

static void test_known_floats(void **state)
{
	static const uint32_t cases[][5] = {
		{ SOFTHCA_CALC_ADD, ONE, HALF_ULP_OF_ONE, HALF_ULP_OF_ONE, ONE },
		{ SOFTHCA_CALC_ADD, HALF_ULP_OF_ONE, HALF_ULP_OF_ONE, ONE, ONE + 1 },
		{ SOFTHCA_CALC_ADD, SIGN, SIGN, SIGN, SIGN },
		{ SOFTHCA_CALC_ADD, ONE, SIGN | ONE, SIGN, 0 },
		{ SOFTHCA_CALC_ADD, 1, 2, 4, 7 },
		{ SOFTHCA_CALC_ADD, INFINITE - 1, INFINITE - 1, 0, INFINITE },
		{ SOFTHCA_CALC_ADD, INFINITE, SIGN | INFINITE, ONE, QUIET_NAN },
		{ SOFTHCA_CALC_ADD, ONE, SIGN | SIGNALLING_NAN, ONE, QUIET_NAN },
		{ SOFTHCA_CALC_MAX, SIGN, 0, SIGN, 0 },
		{ SOFTHCA_CALC_MIN, 0, SIGN, 0, SIGN },
		{ SOFTHCA_CALC_MAX, 1, 2, SIGN | 3, 2 },
		{ SOFTHCA_CALC_MAX, INFINITE, SIGN | SIGNALLING_NAN, ONE, QUIET_NAN },
		{ SOFTHCA_CALC_MIN, SIGNALLING_NAN, SIGN | INFINITE, ONE, QUIET_NAN },
		{ SOFTHCA_CALC_XOR, SIGNALLING_NAN, SIGN, 0, SIGN | SIGNALLING_NAN },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(float_result(cases[i][0], cases[i][1], cases[i][2], cases[i][3]),
				 cases[i][4]);
}

static void test_rounding_mode_and_flags_are_the_callers(void **state)
{
	static const int modes[] = { FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST };

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		fesetround(modes[i]);
		feclearexcept(FE_ALL_EXCEPT);
		feraiseexcept(FE_DIVBYZERO);
		test_known_floats(state);
		assert_int_equal(fetestexcept(FE_ALL_EXCEPT), FE_DIVBYZERO);
		assert_int_equal(fegetround(), modes[i]);
	}
}

#ifdef __x86_64__
static void test_flush_to_zero_and_traps_are_the_callers(void **state)
{
	unsigned int hostile = _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON | _MM_ROUND_UP;
	unsigned int before = _mm_getcsr(), after;

	_mm_setcsr(hostile);
	test_known_floats(state);
	after = _mm_getcsr();
	_mm_setcsr(before);
	assert_int_equal(after, hostile);
}
#endif

/* The matrices are few enough to come back, and more than the cache holds. */
static void *multiply_at_random(void *seed)
{
	for (int i = 0; i < 300; i++) {
		uint64_t which = random_below(seed, 40);
		unsigned int rows = 1 + random_size(&which, 5);
		struct operands o = { .count = 1 + random_size(&which, 5),
				      .size = random_size(seed, 11) };
		uint8_t matrix[MAX_VECTORS * MAX_VECTORS];

		pattern_fill(matrix, sizeof(matrix), random_below(seed, 2));
		make_operands(&o, SOFTHCA_CALC_UINT32, rows, seed);
		reference_matrix(matrix, rows, o.expected, o.in, o.count, o.size);
		MUST(calc_matrix(matrix, rows, o.out, o.in, o.count, o.size));
		REQUIRE(verify_and_free(&o), "%u rows, %u vectors of %zu bytes", rows, o.count,
			o.size);
	}
	return NULL;
}

static void test_matrices_from_several_threads(void **state)
{
	uint64_t seeds[] = { 1, 2, 3 };
	pthread_t threads[ARRAY_SIZE(seeds)];

	(void)state;
	if (!calc_matrix_available())
		skip();
	for (size_t i = 0; i < ARRAY_SIZE(seeds); i++)
		MUST(pthread_create(&threads[i], NULL, multiply_at_random, &seeds[i]));
	for (size_t i = 0; i < ARRAY_SIZE(seeds); i++)
		MUST(pthread_join(threads[i], NULL));
}

static void test_known_matrix(void **state)
{
	const uint8_t matrix[] = { 1, 1, 2, 0, 0x8e, 3 }, a = 0x80, b = 0x02;
	const uint8_t expected[] = { 0x82, 0x1d, 0x46 };
	uint8_t out[3];

	(void)state;
	if (!calc_matrix_available())
		skip();
	assert_int_equal(calc_matrix(matrix, 3, out, (const void *[]){ &a, &b }, 2, 1), 0);
	assert_memory_equal(out, expected, sizeof(expected));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_baseline),
		cmocka_unit_test(test_64_byte_vectors),
#ifdef __x86_64__
		cmocka_unit_test(test_avx2),
		cmocka_unit_test(test_avx512),
		cmocka_unit_test(test_widest_kernel_is_chosen),
		cmocka_unit_test(test_flush_to_zero_and_traps_are_the_callers),
#endif
		cmocka_unit_test(test_known_floats),
		cmocka_unit_test(test_rounding_mode_and_flags_are_the_callers),
		cmocka_unit_test(test_known_matrix),
		cmocka_unit_test(test_matrices_from_several_threads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
