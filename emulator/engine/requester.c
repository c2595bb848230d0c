/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Works through a send queue, in order, one request at a time. */
#include "engine/clock.h"
#include "engine/service.h"
#include "engine/transfer.h"
#include "engine/views.h"

/* The supervisor serves everybody, and leaves a long queue after this. */
#define SUPERVISOR_TURN_NS NS_PER_MS

/* The responder's lock keeps a window from changing under a peer's copy. */
static enum outcome execute_locally(struct transfer *transfer)
{
	struct qp_entry *qp = transfer->qp;
	enum outcome outcome;

	if (!lock_take(&qp->responder.lock))
		return BLOCKED;
	if (transfer->operation->flags & OP_INVALIDATES)
		outcome = window_invalidate(transfer, qp, transfer->request.imm_data,
					    IBV_WC_MW_BIND_ERR, false);
	else
		outcome = window_bind(transfer);
	lock_release(&qp->responder.lock);
	return outcome;
}

static enum outcome transmit(struct transfer *transfer)
{
	enum outcome outcome = faults_armed() ? faults_before_send(transfer) : DONE;

	if (outcome == DONE) {
		do {
			outcome = transfer->qp->type == IBV_QPT_UD ? datagram_transmit(transfer) :
								     connected_transmit(transfer);
		} while (outcome == NOT_READY &&
			 (outcome = retry_not_ready(transfer)) == NOT_READY);
	}
	return outcome == LOST ? retry_lost(transfer) : outcome;
}

static void record_failure(struct transfer *transfer)
{
	struct qp_entry *qp = transfer->qp;
	uint32_t ready = IBV_QPS_RTS;

	qp->requester.attempt.failure = transfer->status;
	/* An unreliable queue pair goes on receiving. */
	if (!is_reliable(qp))
		atomic_compare_exchange_strong(&qp->state, &ready, IBV_QPS_SQE);
	else
		qp_set_error(qp);
}

static enum outcome execute(struct transfer *transfer, const struct softhca_send_wqe *slot)
{
	enum outcome outcome = transfer->qp->requester.attempt.wait ? retry_due(transfer) : DONE;

	if (outcome != DONE)
		return outcome;
	transfer->injected = false;
	outcome = gather(transfer, slot);
	if (outcome == DONE)
		outcome = transfer->operation->flags & OP_LOCAL ? execute_locally(transfer) :
								  transmit(transfer);
	if (outcome == FAILED)
		explain_request(transfer, "completes with %s", status_name(transfer->status));
	return outcome;
}

static enum outcome step(struct transfer *transfer, struct softhca_ring *ring)
{
	struct qp_entry *qp = transfer->qp;
	struct requester *requester = &qp->requester;
	enum outcome outcome =
		execute(transfer, ring_slot(ring, &qp->send_ring, requester->executed));

	if (transfer->scratch)
		calculate_release(transfer);
	if (outcome == FAILED)
		record_failure(transfer);
	if (outcome == DONE) {
		requester->executed = (requester->executed + 1) & qp->send_ring.index_mask;
		requester->attempt = (struct attempt){ 0 };
	}
	return outcome;
}

static bool complete_executed(struct qp_entry *qp, struct softhca_ring *ring)
{
	while (qp->requester.completed != qp->requester.executed)
		if (!cq_complete_send(qp, ring, IBV_WC_SUCCESS))
			return false;
	return true;
}

static void read_doorbell(struct qp_entry *qp, const struct softhca_ring *ring)
{
	struct requester *requester = &qp->requester;
	uint32_t mask = qp->send_ring.index_mask;
	/* Pairs with the provider's release. */
	uint32_t tail = atomic_load_explicit(&ring->producer, memory_order_acquire) & mask;

	/* Only a program that overwrites its ring can make the index run backwards. */
	if (((tail - requester->completed) & mask) >=
	    ((requester->tail - requester->completed) & mask))
		requester->tail = tail;
}

/* A wait that is already over keeps a paced queue's right to catch up. */
static uint64_t end_turn(const struct transfer *transfer, uint64_t now)
{
	struct attempt *attempt = &transfer->qp->requester.attempt;

	if (transfer->backlogged && !attempt->wait)
		attempt->wait = WAIT_DELAY;
	return now;
}

static uint64_t run_sends(struct transfer *transfer, bool doorbell)
{
	struct qp_entry *qp = transfer->qp;
	struct requester *requester = &qp->requester;
	struct softhca_ring *ring = send_ring(qp);
	uint64_t turn_ends = local.is_supervisor ? clock_ns() + SUPERVISOR_TURN_NS : 0;

	if (!ring) {
		atomic_store(&requester->rung, true);
		return WAKE_BLOCKED;
	}
	if ((load_relaxed(&requester->rung) && atomic_exchange(&requester->rung, false)) ||
	    doorbell)
		read_doorbell(qp, ring);
	for (;;) {
		uint32_t state = load_relaxed(&qp->state);
		enum outcome outcome;

		if (!complete_executed(qp, ring))
			return WAKE_BLOCKED;
		if (state == IBV_QPS_ERR || state == IBV_QPS_SQE)
			return qp_flush_sends(qp, ring) ? WAKE_NEVER : WAKE_BLOCKED;
		if (state != IBV_QPS_RTS || requester->executed == requester->tail)
			return WAKE_NEVER;
		if (turn_ends && clock_ns() > turn_ends)
			return end_turn(transfer, turn_ends);
		outcome = step(transfer, ring);
		if (outcome == BLOCKED)
			return WAKE_BLOCKED;
		if (outcome == WAITING)
			return requester->attempt.wake_at;
	}
}

static void begin(struct transfer *transfer, struct qp_entry *qp)
{
	/* The buffers are large, and filled before they are read. */
	transfer->qp = qp;
	transfer->peer = NULL;
	transfer->xrc_srq = NULL;
	transfer->heat_time = heat_clock();
	transfer->backlogged = false;
	transfer->failed_peer = NULL;
	transfer->scratch = NULL;
	transfer->reason[0] = '\0';
}

/* Returns whether that was all the work. */
static bool run_express(struct qp_entry *qp, uint32_t qp_num)
{
	struct requester *requester = &qp->requester;
	uint32_t mask = qp->send_ring.index_mask;
	struct softhca_ring *ring;

	if (load_relaxed(&qp->id) != qp_num || load_relaxed(&qp->state) != IBV_QPS_RTS ||
	    requester->completed != requester->tail || faults_armed())
		return false;
	ring = send_ring(qp);
	if (!ring)
		return false;
	read_doorbell(qp, ring);
	while (requester->executed != requester->tail) {
		uint32_t done = express_run(qp, ring);

		requester->executed = (requester->executed + done) & mask;
		if (!done || !complete_executed(qp, ring))
			return false;
	}
	return true;
}

/* Releases the lock. */
static __attribute__((noinline)) uint64_t run_locked(uint32_t qp_num, bool doorbell)
{
	struct qp_entry *qp = ENTRY(qps, qp_num);
	struct requester *requester = &qp->requester;
	uint32_t slot = (uint32_t)(qp - local.tables->qps);
	uint64_t wake_at = WAKE_NEVER;
	struct transfer transfer;
	uint64_t known_wake_at;
	bool failed = false;

	begin(&transfer, qp);
	known_wake_at = requester->attempt.wake_at;
	if (load_relaxed(&qp->id) == qp_num) {
		if (qp->send_ring.serial)
			wake_at = run_sends(&transfer, doorbell);
		failed = load_relaxed(&qp->state) == IBV_QPS_ERR;
		if (failed && wake_at != WAKE_BLOCKED && !qp_flush_receives(qp))
			wake_at = WAKE_BLOCKED;
	}
	lock_release(&requester->lock);

	if (!local.is_supervisor && (failed || (wake_at != WAKE_NEVER && wake_at != known_wake_at)))
		work_request(WORK_QP, slot);
	if (transfer.failed_peer)
		work_request(WORK_QP, (uint32_t)(transfer.failed_peer - local.tables->qps));
	return wake_at;
}

static RARE uint64_t leave_to_supervisor(struct qp_entry *qp, bool doorbell)
{
	if (doorbell)
		atomic_store(&qp->requester.rung, true);
	if (!local.is_supervisor)
		work_request(WORK_QP, (uint32_t)(qp - local.tables->qps));
	return WAKE_BLOCKED;
}

static RARE void note_traffic(void)
{
	atomic_store(&local.tables->traffic_noted, true);
	work_request(WORK_TRAFFIC, 0);
}

uint64_t qp_run(uint32_t qp_num, bool doorbell)
{
	struct qp_entry *qp = ENTRY(qps, qp_num);
	uint64_t wake_at = WAKE_NEVER;

	if (!lock_take(&qp->requester.lock))
		return leave_to_supervisor(qp, doorbell);
	if (!local.is_supervisor && run_express(qp, qp_num))
		lock_release(&qp->requester.lock);
	else
		wake_at = run_locked(qp_num, doorbell);
	if (!load_relaxed(&local.tables->traffic_noted))
		note_traffic();
	return wake_at;
}
