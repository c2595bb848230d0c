/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Picks the kernel for this CPU, and runs it in the default floating-point mode. */
#include "calc/calc.h"
#include "calc/float_mode.h"
#include "calc/kernels.h"

#include <softhca/calc_rules.h>
#include <stdatomic.h>

#ifdef __x86_64__
#include <cpuid.h>

/* The register sets that the operating system must save, as bits of XCR0. */
#define XCR0_AVX 0x06
#define XCR0_AVX512 0xe6

/* __builtin_cpu_supports() would add a constructor to every process under the shim. */
static calc_kernel *probe_cpu(void)
{
	unsigned int eax, ebx, ecx, edx, xcr0;

	if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !(ecx & bit_OSXSAVE) ||
	    !__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx))
		return calc_kernel_baseline;
	__asm__ volatile("xgetbv" : "=a"(xcr0), "=d"(edx) : "c"(0));
	if (!(ebx & bit_AVX2) || (xcr0 & XCR0_AVX) != XCR0_AVX)
		return calc_kernel_baseline;
	if (!(ebx & bit_AVX512F) || (xcr0 & XCR0_AVX512) != XCR0_AVX512)
		return calc_kernel_avx2;
	return calc_kernel_avx512;
}
#else
static calc_kernel *probe_cpu(void)
{
	return calc_kernel_baseline;
}
#endif

calc_kernel *calc_best_kernel(void)
{
	static calc_kernel *_Atomic best;
	calc_kernel *kernel = atomic_load_explicit(&best, memory_order_relaxed);

	if (!kernel) {
		kernel = probe_cpu();
		atomic_store_explicit(&best, kernel, memory_order_relaxed);
	}
	return kernel;
}

void calc_vectors(unsigned int op, unsigned int type, void *out, const void *const *in,
		  unsigned int count, size_t size)
{
	struct calc_job job = { .out = out, .in = in, .count = count, .size = size };
	struct float_mode saved;

	/* Nothing else uses floating-point instructions. */
	if (op != SOFTHCA_CALC_ADD || type < SOFTHCA_CALC_FLOAT32) {
		calc_best_kernel()(op, type, job);
		return;
	}
	saved = float_mode_reset();
	calc_best_kernel()(op, type, job);
	float_mode_restore(saved);
}
