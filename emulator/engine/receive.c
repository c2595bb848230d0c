/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Puts an arriving message into a posted receive. */
#include "engine/service.h"
#include "engine/transfer.h"
#include "engine/views.h"

#include <inttypes.h>

/* A receiver that has taken this many messages in a row is keeping up with a stream. */
#define STREAM_LENGTH 16

/* The receive at the head of a locked queue. */
struct posted {
	struct srq_entry *srq;
	struct receive_queue *queue;
	struct softhca_ring *ring;
	struct cq_entry *cq;
	struct completion completion;
	uint8_t carried[SOFTHCA_CQE_MAX_CARRIED];
};

uint32_t receives_posted(struct receive_queue *queue, const struct softhca_ring *ring)
{
	/* Pairs with the provider's release of the producer index. */
	queue->known_tail = atomic_load_explicit(&ring->producer, memory_order_acquire) &
			    queue->ring.index_mask;
	return (queue->known_tail - queue->head) & queue->ring.index_mask;
}

static enum outcome check_ready(struct transfer *transfer, const struct posted *posted)
{
	const struct qp_entry *peer = transfer->peer;

	transfer->rnr_timer = peer->min_rnr_timer;
	if (posted->queue->head == posted->queue->known_tail &&
	    !receives_posted(posted->queue, posted->ring)) {
		transfer->streaming = peer->responder.streak >= STREAM_LENGTH;
		return not_ready(transfer, "QP %#x has no receive posted%s", peer->id,
				 posted->srq ? " on its SRQ" : "");
	}
	if (faults_armed() && fault_for_transfer(transfer, FAULT_RNR, peer)) {
		transfer->streaming = false;
		return not_ready(transfer, "an rnr fault is armed at QP %#x", peer->id);
	}
	return DONE;
}

/* Checks the receive's list against the message. A failure's status is the receiver's. */
static enum outcome resolve_target(struct transfer *transfer, const struct posted *posted,
				   const struct softhca_recv_wqe *wqe,
				   const struct arrival *arrival, struct buffer *target)
{
	uint32_t count = *(const volatile uint32_t *)&wqe->dma.num_sge;
	struct softhca_sge list[MODEL_MAX_SGE];
	struct key_use use = {
		.pd = posted->queue->pd,
		.access = IBV_ACCESS_LOCAL_WRITE,
		.length = arrival->payload->length,
		.what = "receive buffer",
		.status = IBV_WC_LOC_PROT_ERR,
	};
	uint64_t room;

	if (count > posted->queue->max_sge)
		return fail(transfer, IBV_WC_LOC_QP_OP_ERR,
			    "the receive has %u SGEs; its queue allows %u", count,
			    posted->queue->max_sge);
	room = sge_list_read(list, wqe->sge, count);
	if (room < posted->completion.byte_len)
		return fail(transfer, IBV_WC_LOC_LEN_ERR,
			    "the message needs %u bytes%s, and the receive has %" PRIu64,
			    posted->completion.byte_len,
			    transfer->peer->type == IBV_QPT_UD ? " with the GRH's 40" : "", room);
	return keys_resolve_list(transfer, use, list, count, arrival->skip, target);
}

static bool could_carry(const struct cq_entry *cq, const struct buffer *target)
{
	return cq->extension && target->count == 1 && target->length <= SOFTHCA_CQE_MAX_CARRIED &&
	       target->spans[0].process == cq->process && !target->spans[0].pointer;
}

static bool is_at_hand(const struct buffer *payload)
{
	for (uint32_t i = 0; i < payload->count; i++)
		if (!payload->spans[i].pointer)
			return false;
	return true;
}

/* After DONE the CQ is locked. */
static enum outcome place_payload(struct transfer *transfer, struct posted *posted,
				  const struct buffer *payload, const struct buffer *target)
{
	const struct span *first = &target->spans[0];
	bool small = could_carry(posted->cq, target);
	enum copy_result result;

	if (small && is_at_hand(payload) && heat_is_hot(first->region, transfer->heat_time)) {
		if (!cq_enter(posted->cq))
			return BLOCKED;
		if (carry_admit(posted->cq, first)) {
			struct span room = span_of(posted->carried, payload->length);

			copy_spans(&room, 1, payload->spans, payload->count, 0);
			posted->completion.carried = posted->carried;
			posted->completion.carried_length = (uint8_t)payload->length;
			posted->completion.carried_addr = first->address;
			return DONE;
		}
		lock_release(&posted->cq->lock);
	}
	for (const struct span *span = first; span < first + target->count; span++)
		if (!carry_settle(span->process, span->address, span->length))
			return BLOCKED;
	result = copy_buffer(target, payload, small ? COPY_CHECK_RIGHTS : 0);
	if (result != COPY_DONE)
		return copy_failed(transfer, result, true, IBV_WC_REM_OP_ERR);
	return cq_enter(posted->cq) ? DONE : BLOCKED;
}

static enum outcome place_write(struct transfer *transfer, struct posted *posted,
				const struct span *target)
{
	enum copy_result result =
		copy_spans(target, 1, transfer->local.spans, transfer->local.count, COPY_TAIL_LAST);

	if (result != COPY_DONE)
		return copy_failed(transfer, result, true, IBV_WC_REM_ACCESS_ERR);
	return cq_enter(posted->cq) ? DONE : BLOCKED;
}

static void fail_receiver(struct transfer *transfer)
{
	qp_set_error(transfer->peer);
	/* Of a multicast's receivers, the supervisor flushes all but the last to fail. */
	if (transfer->failed_peer)
		work_request(WORK_QP, (uint32_t)(transfer->failed_peer - local.tables->qps));
	transfer->failed_peer = transfer->peer;
}

/* Completes the receive with an error of the receiver's own, and gives the sender its status. */
static enum outcome reject(struct transfer *transfer, struct posted *posted,
			   enum ibv_wc_status status)
{
	explain(transfer->peer, "a receive (wr_id %#" PRIx64 ") completes with %s: %s",
		posted->completion.wr_id, status_name(status), transfer->reason);
	if (!cq_enter(posted->cq))
		return BLOCKED;
	fail_receiver(transfer);
	count_on_port(transfer->peer->port, COUNTER_RESPONDER_ERRORS);
	posted->completion.status = status;
	posted->completion.solicited = true;
	cq_complete(posted->cq, &posted->completion);
	transfer->status =
		status == IBV_WC_LOC_LEN_ERR ? IBV_WC_REM_INV_REQ_ERR : IBV_WC_REM_OP_ERR;
	return FAILED;
}

static void describe(const struct transfer *transfer, const struct arrival *arrival,
		     struct posted *posted, uint64_t wr_id)
{
	const struct qp_entry *peer = transfer->peer;
	unsigned int flags = transfer->operation->flags;

	posted->completion = (struct completion){
		.wr_id = wr_id,
		.byte_len = arrival->payload ? arrival->skip + arrival->payload->length :
					       transfer->local.length,
		.imm_data =
			flags & (OP_IMMEDIATE | OP_INVALIDATES) ? transfer->request.imm_data : 0,
		.qp_num = load_relaxed(&peer->id),
		.src_qp = load_relaxed(&transfer->qp->id),
		.pkey_index = peer->pkey_index,
		.slid = arrival->slid,
		.opcode = arrival->payload ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM,
		.wc_flags = arrival->wc_flags | (flags & OP_IMMEDIATE ? IBV_WC_WITH_IMM : 0) |
			    (flags & OP_INVALIDATES ? IBV_WC_WITH_INV : 0),
		.sl = arrival->sl,
		.dlid_path_bits = arrival->dlid_path_bits,
		.port_num = port_entry(peer->port)->number,
		.solicited = transfer->request.flags & IBV_SEND_SOLICITED,
		.source = { load_relaxed(posted->srq ? &posted->srq->id : &peer->id), posted->srq },
	};
}

static enum outcome fill(struct transfer *transfer, struct posted *posted,
			 const struct softhca_recv_wqe *wqe, const struct arrival *arrival)
{
	struct buffer target;
	enum outcome outcome;

	target.count = 0;
	if (!arrival->payload)
		return place_write(transfer, posted, arrival->write_target);
	if (resolve_target(transfer, posted, wqe, arrival, &target) != DONE)
		return reject(transfer, posted, transfer->status);
	outcome = place_payload(transfer, posted, arrival->payload, &target);
	if (outcome == FAILED && transfer->status == IBV_WC_REM_OP_ERR)
		return reject(transfer, posted, IBV_WC_LOC_PROT_ERR);
	return outcome;
}

void receive_taken(struct qp_entry *peer, struct srq_entry *srq, struct softhca_ring *ring)
{
	struct receive_queue *queue = srq ? &srq->queue : &peer->responder.queue;

	if (peer->responder.streak < STREAM_LENGTH)
		peer->responder.streak++;
	/* The receiver wrote these, so they are in its cache. */
	if (((queue->known_tail - queue->head) & queue->ring.index_mask) > PREFETCH_DISTANCE)
		__builtin_prefetch(ring_slot(ring, &queue->ring, queue->head + PREFETCH_DISTANCE));
	if (!srq || !srq->limit || receives_posted(queue, ring) >= srq->limit)
		return;
	srq->limit = 0;
	atomic_store(&srq->limit_reached, true);
	work_request(WORK_SRQ, (uint32_t)(srq - local.tables->srqs));
}

static enum outcome invalidate(struct transfer *transfer, bool only_check)
{
	if (!(transfer->operation->flags & OP_INVALIDATES))
		return DONE;
	return window_invalidate(transfer, transfer->peer, transfer->request.imm_data,
				 IBV_WC_REM_ACCESS_ERR, only_check);
}

static enum outcome consume(struct transfer *transfer, struct posted *posted,
			    const struct arrival *arrival)
{
	struct receive_queue *queue = posted->queue;
	const struct softhca_recv_wqe *wqe;
	enum outcome outcome = posted->ring ? check_ready(transfer, posted) : BLOCKED;

	if (outcome == DONE)
		outcome = invalidate(transfer, true);
	if (outcome != DONE)
		return outcome;
	wqe = ring_slot(posted->ring, &queue->ring, queue->head);
	describe(transfer, arrival, posted, wqe->wr_id);
	outcome = fill(transfer, posted, wqe, arrival);
	if (outcome != DONE)
		return outcome;

	invalidate(transfer, false);
	if (faults_armed() && fault_for_transfer(transfer, FAULT_CQ_OVERRUN, transfer->peer))
		cq_overrun(posted->cq);
	cq_complete(posted->cq, &posted->completion);
	receive_taken(transfer->peer, posted->srq, posted->ring);
	return DONE;
}

enum outcome receive_message(struct transfer *transfer, const struct arrival *arrival)
{
	struct qp_entry *peer = transfer->peer;
	struct posted posted;
	enum outcome outcome;

	posted.srq = peer->srq ? ENTRY(srqs, peer->srq) : transfer->xrc_srq;
	posted.cq = ENTRY(cqs, transfer->xrc_srq ? transfer->xrc_srq->cq : peer->recv_cq);
	if (load_relaxed(&posted.cq->overrun))
		return lose(transfer, "the CQ of QP %#x has overrun", peer->id);
	if (peer->srq && !lock_take(&posted.srq->lock))
		return BLOCKED;
	posted.queue = posted.srq ? &posted.srq->queue : &peer->responder.queue;
	posted.ring = posted.srq ? srq_ring(posted.srq) : receive_ring(peer);
	outcome = consume(transfer, &posted, arrival);
	if (peer->srq)
		lock_release(&posted.srq->lock);
	return outcome;
}
