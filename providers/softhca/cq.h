/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Completion queues. */
#ifndef SOFTHCA_CQ_H
#define SOFTHCA_CQ_H

#include "context.h"
#include "lock.h"
#include "ring.h"
#include "tails.h"

/* A ring that a resize replaced stays readable, because pollers look before they lock. */
struct cq_ring {
	struct ring map;
	struct cq_ring *replaced;
};

struct softhca_cq {
	union {
		struct ibv_cq ibv;
		struct ibv_cq_ex ex;
	};
	struct cq_ring *_Atomic ring; /* NULL during a resize */
	struct tails tails;
	struct ibv_pd *parent_domain;
	bool timestamped;

	/* From ibv_start_poll() to ibv_end_poll(), however long the program takes. */
	struct softhca_lock cursor_lock;
	struct ibv_wc cursor;
	uint64_t cursor_timestamp;
};

static inline struct softhca_cq *to_cq(struct ibv_cq *cq)
{
	return container_of(cq, struct softhca_cq, ibv);
}

/* Returns the ring, with its poll_lock taken. A kernel sees only padding in that word. */
static inline struct cq_ring *cq_lock(struct softhca_cq *cq)
{
	for (unsigned int attempts = 0;; attempts++) {
		struct cq_ring *ring = atomic_load_explicit(&cq->ring, memory_order_acquire);

		if (ring && softhca_try_lock(&ring->map.shared->poll_lock)) {
			if (ring == atomic_load_explicit(&cq->ring, memory_order_relaxed))
				return ring;
			softhca_release(&ring->map.shared->poll_lock);
		}
		softhca_back_off(attempts);
	}
}

static inline void cq_unlock(struct cq_ring *ring)
{
	softhca_release(&ring->map.shared->poll_lock);
}

struct ibv_cq *softhca_create_cq(struct ibv_context *context, int cqe,
				 struct ibv_comp_channel *channel, int comp_vector);
struct ibv_cq_ex *softhca_create_cq_ex(struct ibv_context *context,
				       struct ibv_cq_init_attr_ex *attr);
int softhca_resize_cq(struct ibv_cq *ibv, int cqe);
int softhca_destroy_cq(struct ibv_cq *ibv);

/* For Soft-RoCE's entries, and for the extension's. */
int softhca_poll_kernel_cq(struct ibv_cq *ibv, int max, struct ibv_wc *wc);
int softhca_poll_cq(struct ibv_cq *ibv, int max, struct ibv_wc *wc);

/* Takes one completion into the cursor. False if there is none. */
bool softhca_cq_advance(struct softhca_cq *cq);
void softhca_cq_set_iterator(struct ibv_cq_ex *ex);

/* Extension: polling a completion frees slots of its queue. */
void softhca_cq_add_tail(struct ibv_cq *ibv, struct tail *tail);
void softhca_cq_remove_tail(struct ibv_cq *ibv, struct tail *tail);

/*
 * Extension, after a QP's reset or destruction: polling its completions no longer touches a send
 * queue or a receive buffer. A reset removes them, as the specification asks.
 */
void softhca_cq_disown(struct ibv_cq *ibv, uint32_t qp_num, bool remove);

#endif
