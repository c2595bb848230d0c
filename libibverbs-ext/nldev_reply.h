/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reads the kernel's replies to RDMA_NLDEV_CMD_GET and RDMA_NLDEV_CMD_PORT_GET. */
#ifndef LIBIBVERBS_EXT_NLDEV_REPLY_H
#define LIBIBVERBS_EXT_NLDEV_REPLY_H

#include <stdbool.h>
#include <stdint.h>

struct nldev_answer {
	const char *device; /* given: replies about other devices are passed over */
	bool found;
	bool complete; /* no more datagrams will come */
	bool has_flags;
	uint32_t index;
	uint64_t flags;
};

/* Adds one datagram to the answer. Returns 0, the kernel's errno, or EPROTO if it is malformed. */
__attribute__((visibility("hidden"))) int softhca_nldev_read_reply(void *datagram, int size,
								   struct nldev_answer *answer);

#endif
