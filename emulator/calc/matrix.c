/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A matrix times vectors over GF(2^8), through ISA-L. */
#include "calc/calc.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define ISAL_LIBRARY "libisal.so.2"
#define ISAL_TABLE_BYTES 32	   /* for each coefficient */
#define ISAL_MAX_LENGTH (1U << 30) /* its lengths are ints */
#define CACHED_PLANS 16

static struct {
	void (*init_tables)(int count, int rows, const uint8_t *matrix, uint8_t *tables);
	void (*encode_data)(int length, int count, int rows, const uint8_t *tables,
			    const uint8_t **in, uint8_t **out);
} isal;

/* All that ISA-L needs to apply one matrix, in one allocation. */
struct plan {
	unsigned int rows, count;
	const uint8_t **in;
	uint8_t **out;
	uint8_t *matrix;
	_Alignas(ISAL_TABLE_BYTES) uint8_t tables[];
};

/*
 * A thread takes a plan out of its slot while it uses it. So there is no lock for a fork to leave
 * held, and two threads that want the same plan cost no more than a second copy.
 */
static struct plan *_Atomic cache[CACHED_PLANS];

static void load_isal(void)
{
	void *library = dlopen(ISAL_LIBRARY, RTLD_LAZY | RTLD_LOCAL);

	if (library) {
		isal.init_tables = dlsym(library, "ec_init_tables");
		isal.encode_data = dlsym(library, "ec_encode_data");
	}
	dlerror(); /* or the program would find our failure there */
}

bool calc_matrix_available(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_isal);
	return isal.init_tables && isal.encode_data;
}

static struct plan *make_plan(const uint8_t *matrix, unsigned int rows, unsigned int count)
{
	size_t coefficients = (size_t)rows * count;
	size_t pointers = ((size_t)rows + count) * sizeof(uint8_t *);
	size_t tables = coefficients * ISAL_TABLE_BYTES;
	struct plan *plan;

	if (posix_memalign((void **)&plan, _Alignof(struct plan),
			   sizeof(*plan) + tables + pointers + coefficients))
		return NULL;
	plan->rows = rows;
	plan->count = count;
	plan->in = (const uint8_t **)(plan->tables + tables);
	plan->out = (uint8_t **)(plan->in + count);
	plan->matrix = memcpy(plan->out + rows, matrix, coefficients);
	isal.init_tables((int)count, (int)rows, plan->matrix, plan->tables);
	return plan;
}

static bool plan_fits(const struct plan *plan, const uint8_t *matrix, unsigned int rows,
		      unsigned int count)
{
	return plan && plan->rows == rows && plan->count == count &&
	       !memcmp(plan->matrix, matrix, (size_t)rows * count);
}

static unsigned int cache_slot(const uint8_t *matrix, size_t size)
{
	unsigned int hash = 0;

	for (size_t i = 0; i < size; i++)
		hash = hash * 31 + matrix[i];
	return (hash ^ hash >> 16) % CACHED_PLANS;
}

static void apply_plan(struct plan *plan, uint8_t *out, const void *const *in, size_t size)
{
	for (size_t at = 0; at < size; at += ISAL_MAX_LENGTH) {
		size_t length = size - at < ISAL_MAX_LENGTH ? size - at : ISAL_MAX_LENGTH;

		for (unsigned int i = 0; i < plan->count; i++)
			plan->in[i] = (const uint8_t *)in[i] + at;
		for (unsigned int row = 0; row < plan->rows; row++)
			plan->out[row] = out + row * size + at;
		isal.encode_data((int)length, (int)plan->count, (int)plan->rows, plan->tables,
				 plan->in, plan->out);
	}
}

int calc_matrix(const uint8_t *matrix, unsigned int rows, void *out, const void *const *in,
		unsigned int count, size_t size)
{
	unsigned int slot = cache_slot(matrix, (size_t)rows * count);
	struct plan *plan;

	if (!calc_matrix_available())
		return -EOPNOTSUPP;
	plan = atomic_exchange(&cache[slot], NULL);
	if (!plan_fits(plan, matrix, rows, count)) {
		free(plan);
		plan = make_plan(matrix, rows, count);
		if (!plan)
			return -ENOMEM;
	}
	apply_plan(plan, out, in, size);
	free(atomic_exchange(&cache[slot], plan));
	return 0;
}
