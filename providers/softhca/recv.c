/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Posts receives. The device finds them by itself, with no doorbell. */
#include "command.h"
#include "qp.h"
#include "srq.h"

/* Who posts, for admission and for messages. */
struct poster {
	struct ibv_context *context;
	enum softhca_admit_verb verb;
	uint32_t handle;
	uint32_t number;
};

int softhca_rq_map(struct recv_queue *rq, struct ibv_context *context,
		   const struct softhca_mmap_info *place, uint32_t max_wr, uint32_t max_sge)
{
	size_t slot_size = sizeof(struct softhca_recv_wqe) + max_sge * sizeof(struct softhca_sge);
	int error;

	softhca_ring_unmap(&rq->ring);
	error = softhca_ring_map(&rq->ring, context, place, slot_size);
	rq->capacity = queue_capacity(context, &rq->ring, max_wr);
	rq->max_sge = max_sge;
	rq->tail.index = rq->ring.shared ? rq->ring.shared->consumer : 0;
	return error;
}

void softhca_rq_reset(struct recv_queue *rq)
{
	if (!rq->ring.shared)
		return;
	softhca_lock(&rq->lock);
	rq->tail.index = rq->ring.shared->consumer;
	softhca_unlock(&rq->lock);
}

static inline bool is_full(struct recv_queue *rq, uint32_t head)
{
	uint32_t tail = atomic_load_explicit(&rq->tail.index, memory_order_acquire);

	if (((head - tail) & rq->ring.mask) < rq->capacity)
		return false;
	if (rq->freed_by_polling)
		return true;
	/* Pairs with the device's release, once it has read the slot. */
	tail = atomic_load_explicit(&rq->ring.shared->consumer, memory_order_acquire);
	atomic_store_explicit(&rq->tail.index, tail, memory_order_relaxed);
	return ((head - tail) & rq->ring.mask) >= rq->capacity;
}

static inline int check_request(struct recv_queue *rq, const struct poster *poster,
				const struct ibv_recv_wr *wr, uint32_t head)
{
	bool shared = poster->verb == SOFTHCA_ADMIT_POST_SRQ_RECV;
	const char *verb = shared ? "post_srq_recv" : "post_recv";
	const char *kind = shared ? "SRQ" : "QP";

	if (unlikely(is_full(rq, head)))
		return softhca_refuse(poster->context, verb, ENOMEM,
				      "%s %#x: the receive queue is full with %u requests", kind,
				      poster->number, rq->capacity);
	if (unlikely((uint32_t)wr->num_sge > rq->max_sge))
		return softhca_refuse(poster->context, verb, EINVAL,
				      "%s %#x: the request has %d SGEs; %s is %u", kind,
				      poster->number, wr->num_sge,
				      shared ? "max_sge" : "max_recv_sge", rq->max_sge);
	return softhca_admit(poster->context, poster->verb, poster->handle);
}

static inline void fill_request(struct softhca_recv_wqe *wqe, const struct ibv_recv_wr *wr)
{
	uint64_t length = copy_sges(wqe->sge, wr->sg_list, wr->num_sge);

	wqe->wr_id = wr->wr_id;
	/* No message is longer, so the rest of a larger buffer is never needed. */
	set_dma(&wqe->dma, length < UINT32_MAX ? length : UINT32_MAX, wr->num_sge);
}

static inline int post_list(struct recv_queue *rq, const struct poster *poster,
			    struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	uint32_t head = atomic_load_explicit(&rq->ring.shared->producer, memory_order_relaxed);
	int error = 0;

	for (; wr; wr = wr->next) {
		error = check_request(rq, poster, wr, head);
		if (unlikely(error)) {
			*bad_wr = wr;
			break;
		}
		fill_request(ring_slot(&rq->ring, head), wr);
		head = (head + 1) & rq->ring.mask;
	}
	/* Pairs with the device's acquire. */
	atomic_store_explicit(&rq->ring.shared->producer, head, memory_order_release);
	return error;
}

static int refuse_post(struct softhca_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	const char *reason = "a receive cannot be posted in state RESET";

	if (qp->verbs.ibv.srq)
		reason = "it takes its receives from an SRQ; use ibv_post_srq_recv";
	else if (!qp->rq.ring.shared)
		reason = "it has no receive queue";
	*bad_wr = wr;
	return qp_refuse(qp, "post_recv", EINVAL, "%s", reason);
}

/* For a receive posted just as the state changes, the device looks again a moment later. */
static inline bool needs_flush(struct softhca_qp *qp)
{
	return atomic_load(&qp->rq.ring.shared->qp_state) == IBV_QPS_ERR;
}

int softhca_post_recv(struct ibv_qp *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	const struct poster poster = { ibv->context, SOFTHCA_ADMIT_POST_RECV, ibv->handle,
				       ibv->qp_num };
	struct softhca_qp *qp = to_qp(ibv);
	int error;

	if (unlikely(!qp->rq.ring.shared || qp_state(qp, &qp->rq.ring) == IBV_QPS_RESET))
		return refuse_post(qp, wr, bad_wr);
	softhca_lock(&qp->rq.lock);
	error = post_list(&qp->rq, &poster, wr, bad_wr);
	softhca_unlock(&qp->rq.lock);
	if (qp->extension && unlikely(needs_flush(qp)))
		softhca_ring_doorbell(ibv);
	return error;
}

int softhca_post_srq_recv(struct ibv_srq *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct softhca_srq *srq = to_srq(ibv);
	const struct poster poster = { ibv->context, SOFTHCA_ADMIT_POST_SRQ_RECV, ibv->handle,
				       srq->number };
	int error;

	softhca_lock(&srq->rq.lock);
	if (unlikely(!srq->rq.ring.shared)) {
		*bad_wr = wr;
		error = softhca_refuse(ibv->context, "post_srq_recv", ENOMEM,
				       "SRQ %#x: its queue could not be mapped after a resize",
				       srq->number);
	} else {
		error = post_list(&srq->rq, &poster, wr, bad_wr);
	}
	softhca_unlock(&srq->rq.lock);
	return error;
}
