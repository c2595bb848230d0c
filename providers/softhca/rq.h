/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A receive queue: a QP's own, or a shared one. */
#ifndef SOFTHCA_RQ_H
#define SOFTHCA_RQ_H

#include "context.h"
#include "lock.h"
#include "ring.h"
#include "tails.h"

struct recv_queue {
	struct ring ring;
	struct softhca_lock lock;
	struct tail tail;
	bool freed_by_polling; /* or else tail follows the device's index */
	uint32_t capacity;
	uint32_t max_sge;
};

/* Maps the queue's ring, in place of the one that it had. */
int softhca_rq_map(struct recv_queue *rq, struct ibv_context *context,
		   const struct softhca_mmap_info *place, uint32_t max_wr, uint32_t max_sge);

/* After the device has emptied the queue. */
void softhca_rq_reset(struct recv_queue *rq);

#endif
