/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Completion queues, in Soft-RoCE's format and the extension's. */
#include "engine/clock.h"
#include "engine/service.h"
#include "engine/transfer.h"
#include "engine/views.h"

#include <rdma/ib_user_verbs.h>

static uint32_t slot_of(const struct cq_entry *cq)
{
	return (uint32_t)(cq - local.tables->cqs);
}

bool cq_enter(struct cq_entry *cq)
{
	if (!lock_take(&cq->lock))
		return false;
	if (cq_ring(cq))
		return true;
	lock_release(&cq->lock);
	return false;
}

uint32_t cq_pending(const struct cq_entry *cq, const struct softhca_ring *ring)
{
	/* Pairs with the poller's release: it has finished with those slots. */
	uint32_t pending =
		cq->produced - atomic_load_explicit(&ring->consumer, memory_order_acquire);

	if (cq->extension && pending > cq->ring.index_mask)
		return cq->ring.index_mask;
	return pending & cq->ring.index_mask;
}

static bool has_room(struct cq_entry *cq, const struct softhca_ring *ring)
{
	if (cq->produced - cq->known_consumed >= cq->ring.index_mask)
		cq->known_consumed = cq->produced - cq_pending(cq, ring);
	return cq->produced - cq->known_consumed < cq->ring.index_mask;
}

void cq_overrun(struct cq_entry *cq)
{
	/* Every time, since a queue pair may have been created or reset since the first. */
	atomic_store(&cq->overrun, true);
	work_request(WORK_CQ, slot_of(cq));
}

static void write_soft_roce(struct ib_uverbs_wc *wc, const struct completion *completion)
{
	*wc = (struct ib_uverbs_wc){
		.wr_id = completion->wr_id,
		.status = completion->status,
		.opcode = completion->opcode,
		.byte_len = completion->byte_len,
		.ex.imm_data = completion->imm_data,
		.qp_num = completion->qp_num,
		.src_qp = completion->src_qp,
		.wc_flags = completion->wc_flags,
		.pkey_index = completion->pkey_index,
		.slid = completion->slid,
		.sl = completion->sl,
		.dlid_path_bits = completion->dlid_path_bits,
		.port_num = completion->port_num,
	};
}

static void write_extension(const struct cq_entry *cq, struct softhca_cqe *cqe,
			    const struct completion *completion)
{
	if (cq->timestamps)
		cqe->timestamp = clock_ns();
	if (completion->carried_length) {
		softhca_copy_carried(cqe->payload, completion->carried, completion->carried_length);
		cqe->carried_addr = completion->carried_addr;
	} else {
		cqe->sq_index = completion->sq_index;
	}
	cqe->carried = completion->carried_length;
	cqe->status = completion->status;
	cqe->opcode = completion->opcode;
	cqe->wc_flags = completion->wc_flags;
	cqe->wr_id = completion->wr_id;
	cqe->byte_len = completion->byte_len;
	cqe->imm_data = completion->imm_data;
	cqe->qp_num = completion->qp_num;
	cqe->src_qp = completion->src_qp;
	cqe->pkey_index = completion->pkey_index;
	cqe->slid = completion->slid;
	cqe->sl = completion->sl;
	cqe->dlid_path_bits = completion->dlid_path_bits;
	cqe->vendor_err = 0;
}

static struct receive_queue *queue_of(struct receive_source source)
{
	return source.shared ? &ENTRY(srqs, source.id)->queue :
			       &ENTRY(qps, source.id)->responder.queue;
}

static void free_receive(struct receive_source source, uint32_t head)
{
	struct softhca_ring *ring = NULL;

	queue_of(source)->head = head;
	if (source.shared)
		ring = srq_ring(ENTRY(srqs, source.id));
	else if (!ENTRY(qps, source.id)->extension)
		ring = receive_ring(ENTRY(qps, source.id));
	if (ring)
		atomic_store_explicit(&ring->consumer, head, memory_order_release);
}

/* The receive's slot is freed first, since the program posts again as soon as it has polled. */
static void publish(struct cq_entry *cq, struct softhca_ring *ring)
{
	uint32_t count = cq->produced + 1;

	if (cq->staged_source.id)
		free_receive(cq->staged_source, cq->staged_head);
	/* Pairs with the poller's acquire. */
	if (cq->extension) {
		struct softhca_cqe *cqe = ring_slot(ring, &cq->ring, cq->produced);

		atomic_store_explicit(&cqe->sequence, count, memory_order_release);
	} else {
		atomic_store_explicit(&ring->producer, count & cq->ring.index_mask,
				      memory_order_release);
	}
	atomic_signal_fence(memory_order_seq_cst);
	cq->produced = count;
}

static void notify(struct cq_entry *cq, bool solicited)
{
	uint32_t least = solicited ? CQ_ARMED_SOLICITED : CQ_ARMED;

	if (!cq->has_channel)
		return;
	/* A program arms and then polls: it sees the completion, or this sees it armed. */
	order_everything();
	if (load_relaxed(&cq->arming) < least || !atomic_exchange(&cq->arming, CQ_DISARMED))
		return;
	atomic_fetch_add(&cq->notifications, 1);
	work_request(WORK_CQ, slot_of(cq));
}

/* Ahead of the slot that the poller may be spinning on. */
static void prefetch_slot(const struct cq_entry *cq, struct softhca_ring *ring,
			  const struct completion *completion)
{
	char *slot = ring_slot(ring, &cq->ring, cq->produced + PREFETCH_DISTANCE);

	prefetch_for_writing(slot);
	if (completion->carried_length > CACHE_LINE - offsetof(struct softhca_cqe, payload))
		prefetch_for_writing(slot + CACHE_LINE);
}

bool cq_complete(struct cq_entry *cq, const struct completion *completion)
{
	struct softhca_ring *ring = cq_ring(cq);
	void *slot = ring_slot(ring, &cq->ring, cq->produced);
	bool fits = !load_relaxed(&cq->overrun) && has_room(cq, ring);

	cq->staged_source = completion->source;
	if (completion->source.id) {
		const struct receive_queue *queue = queue_of(completion->source);

		cq->staged_head = (queue->head + 1) & queue->ring.index_mask;
	}
	if (fits) {
		if (cq->extension)
			write_extension(cq, slot, completion);
		else
			write_soft_roce(slot, completion);
		atomic_store_explicit(&cq->staged, cq->produced + 1, memory_order_release);
		publish(cq, ring);
		notify(cq, completion->solicited);
		prefetch_slot(cq, ring, completion);
	} else {
		if (completion->source.id)
			free_receive(completion->source, cq->staged_head);
		cq_overrun(cq);
	}
	lock_release(&cq->lock);
	return fits;
}

bool cq_complete_send(struct qp_entry *qp, struct softhca_ring *ring, enum ibv_wc_status status)
{
	struct requester *requester = &qp->requester;
	const struct softhca_send_wqe *wqe = ring_slot(ring, &qp->send_ring, requester->completed);
	uint32_t next = (requester->completed + 1) & qp->send_ring.index_mask;
	struct cq_entry *cq = ENTRY(cqs, qp->send_cq);

	if (status == IBV_WC_SUCCESS && !qp->signal_all && !(wqe->send_flags & IBV_SEND_SIGNALED)) {
		/* As on an adapter, its slot stays taken until a later request is signalled. */
		requester->completed = next;
		return true;
	}
	if (!cq_enter(cq))
		return false;

	const struct operation *operation = operation_of(wqe->opcode);
	struct completion completion = {
		.wr_id = wqe->wr_id,
		.byte_len = operation->flags & OP_ATOMIC ? sizeof(uint64_t) : wqe->dma.length,
		.qp_num = load_relaxed(&qp->id),
		.status = status,
		.opcode = operation->wc_opcode,
		.solicited = status != IBV_WC_SUCCESS,
		.sq_index = next,
	};

	requester->completed = next;
	if (!qp->extension)
		atomic_store_explicit(&ring->consumer, next, memory_order_release);
	cq_complete(cq, &completion);
	return true;
}

void cq_arm(struct cq_entry *cq, bool solicited_only)
{
	uint32_t disarmed = CQ_DISARMED;

	if (solicited_only)
		atomic_compare_exchange_strong(&cq->arming, &disarmed, CQ_ARMED_SOLICITED);
	else
		atomic_store(&cq->arming, CQ_ARMED);
	order_everything();
}

void cq_recover(struct cq_entry *cq)
{
	struct softhca_ring *ring = cq->id ? cq_ring(cq) : NULL;

	if (!ring)
		return;
	if (cq->settling)
		atomic_store(&ring->poll_lock, 0);
	cq->settling = false;
	if (cq->staged == cq->produced + 1)
		publish(cq, ring);
	/* It may have died with the CQ disarmed and nobody told. A spare event does no harm. */
	if (cq->has_channel && cq_pending(cq, ring)) {
		atomic_fetch_add(&cq->notifications, 1);
		work_request(WORK_CQ, slot_of(cq));
	}
}
