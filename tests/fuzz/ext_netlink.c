/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The input is one datagram from the kernel's nldev. */
#include "fuzz.h"
#include "nldev_reply.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct nldev_answer answer = { .device = "mlx5_0" };
	void *datagram = malloc(size ? size : 1);

	if (!datagram)
		abort();
	memcpy(datagram, data, size);
	if (softhca_nldev_read_reply(datagram, (int)size, &answer) < 0 ||
	    (answer.has_flags && !answer.found))
		abort();
	free(datagram);
	return 0;
}
