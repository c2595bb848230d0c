/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A queue pair's error state, and the flushing of its queues. */
#include "engine/service.h"
#include "engine/transfer.h"
#include "engine/views.h"

void qp_set_error(struct qp_entry *qp)
{
	atomic_store(&qp->state, IBV_QPS_ERR);
}

void qp_raise_event(struct qp_entry *qp, enum ibv_event_type event)
{
	atomic_fetch_or(&qp->events, 1U << event);
	work_request(WORK_QP, (uint32_t)(qp - local.tables->qps));
}

static void explain_flush(const struct qp_entry *qp, uint32_t count, const char *what)
{
	if (count)
		explain(qp, "%u %s%s with WR_FLUSH_ERR: the QP is in %s", count, what,
			count == 1 ? " completes" : "s complete", qp_state_name(qp->state));
}

bool qp_flush_sends(struct qp_entry *qp, struct softhca_ring *ring)
{
	struct requester *requester = &qp->requester;
	uint32_t flushed = 0;

	store_relaxed(&ring->qp_state, qp->state);
	while (requester->executed != requester->tail) {
		enum ibv_wc_status failure = requester->attempt.failure;

		if (!cq_complete_send(qp, ring, failure ? failure : IBV_WC_WR_FLUSH_ERR))
			break;
		count_on_port(qp->port, COUNTER_REQUESTER_ERRORS);
		requester->executed = requester->completed;
		requester->attempt = (struct attempt){ 0 };
		flushed += !failure;
	}
	explain_flush(qp, flushed, "send");
	return requester->executed == requester->tail;
}

static bool flush_receive_queue(struct qp_entry *qp)
{
	struct receive_queue *queue = &qp->responder.queue;
	struct softhca_ring *ring = receive_ring(qp);
	struct cq_entry *cq = ENTRY(cqs, qp->recv_cq);
	struct completion completion = {
		.qp_num = qp->id,
		.status = IBV_WC_WR_FLUSH_ERR,
		.opcode = IBV_WC_RECV,
		.solicited = true,
		.source = { .id = qp->id },
	};
	uint32_t flushed = 0;

	if (!ring)
		return false;
	atomic_store(&ring->qp_state, IBV_QPS_ERR);
	queue->known_tail = atomic_load(&ring->producer) & queue->ring.index_mask;
	for (; queue->head != queue->known_tail && cq_enter(cq); flushed++) {
		const struct softhca_recv_wqe *wqe = ring_slot(ring, &queue->ring, queue->head);

		completion.wr_id = wqe->wr_id;
		cq_complete(cq, &completion);
		count_on_port(qp->port, COUNTER_RESPONDER_ERRORS);
	}
	explain_flush(qp, flushed, "receive");
	return queue->head == queue->known_tail;
}

bool qp_flush_receives(struct qp_entry *qp)
{
	bool flushed = true;

	if (!lock_take(&qp->responder.lock))
		return false;
	if (qp->responder.queue.ring.serial) {
		flushed = flush_receive_queue(qp);
	} else if (qp->srq && !qp->drained_srq) {
		qp->drained_srq = true;
		qp_raise_event(qp, IBV_EVENT_QP_LAST_WQE_REACHED);
	}
	lock_release(&qp->responder.lock);
	return flushed;
}
