/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The builds of kernel_body.h. Each does what calc_vectors() does, given the default float mode. */
#ifndef EMULATOR_CALC_KERNELS_H
#define EMULATOR_CALC_KERNELS_H

#include <stddef.h>

struct calc_job {
	void *out;
	const void *const *in;
	unsigned int count;
	size_t size;
};

typedef void calc_kernel(unsigned int op, unsigned int type, struct calc_job job);

calc_kernel calc_kernel_baseline;
#ifdef __x86_64__
calc_kernel calc_kernel_avx2;
calc_kernel calc_kernel_avx512;
#endif

/* The one with the widest vectors that this CPU and its operating system can run. */
calc_kernel *calc_best_kernel(void);

#endif
