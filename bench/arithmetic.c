/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* CALC's arithmetic alone, and ISA-L called directly, in GB/s read. */
#include "calc/calc.h"
#include "measure.h"

#include <dlfcn.h>
#include <softhca/calc_rules.h>

#define VECTOR (64 * KIB)
#define ADDENDS 8
#define DATA 10
#define PARITY 4

static const void *in[DATA];
static uint8_t *out[PARITY];
static uint8_t matrix[PARITY * DATA];
static _Alignas(32) uint8_t tables[32 * sizeof(matrix)];
static void (*encode_data)(int length, int count, int rows, const uint8_t *tables, const void **in,
			   uint8_t **out);

static void add_once(void)
{
	calc_vectors(SOFTHCA_CALC_ADD, SOFTHCA_CALC_FLOAT32, out[0], in, ADDENDS, VECTOR);
}

static void multiply_once(void)
{
	MUST(calc_matrix(matrix, PARITY, out[0], in, DATA, VECTOR));
}

static void encode_once(void)
{
	encode_data(VECTOR, DATA, PARITY, tables, in, out);
}

static void add(const struct crew *crew)
{
	(void)crew;
	report_per_second(add_once, ADDENDS * VECTOR * 1e-9);
}

static void multiply(const struct crew *crew)
{
	(void)crew;
	report_per_second(multiply_once, DATA * VECTOR * 1e-9);
}

static void encode(const struct crew *crew)
{
	void *isal = dlopen("libisal.so.2", RTLD_NOW);
	void (*init_tables)(int count, int rows, const uint8_t *matrix, uint8_t *tables);

	(void)crew;
	REQUIRE(isal, "%s", dlerror());
	init_tables = MUST_GET(dlsym(isal, "ec_init_tables"));
	encode_data = MUST_GET(dlsym(isal, "ec_encode_data"));
	init_tables(DATA, PARITY, matrix, tables);
	report_per_second(encode_once, DATA * VECTOR * 1e-9);
}

int main(int argc, char **argv)
{
	static const struct benchmark benchmarks[] = {
		{ "add", 1, add },
		{ "matrix", 1, multiply },
		{ "isa-l", 1, encode },
	};
	float *numbers = map_private(DATA * VECTOR);
	uint8_t *results = map_private(PARITY * VECTOR);
	uint64_t random = 1;

	/* Ordinary numbers: some CPUs are slow on subnormals. */
	for (size_t i = 0; i < DATA * VECTOR / sizeof(float); i++)
		numbers[i] = (float)random_below(&random, 1 << 24);
	for (size_t i = 0; i < DATA; i++)
		in[i] = (char *)numbers + i * VECTOR;
	for (size_t i = 0; i < PARITY; i++)
		out[i] = results + i * VECTOR;
	pattern_fill(matrix, sizeof(matrix), 1);
	return benchmark_main(argc, argv, benchmarks, ARRAY_SIZE(benchmarks));
}
