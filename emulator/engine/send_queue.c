/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Runs a send queue under the requester's lock, and hands the supervisor what must wait. */
#include "control/clock.h"
#include "engine/trace.h"

#include <sys/param.h>

/* The supervisor leaves a queue after this long. */
#define SUPERVISOR_TURN_NS NS_PER_MS

static RARE bool connection_resolve(struct thread *self, struct connection *connection,
				    struct qp_entry *qp)
{
	/*
	 * The revision goes first and comes last, for a child that another thread forks
	 * meanwhile.
	 */
	connection->revision = 0;
	order_stores();
	*connection = (struct connection){
		.qp = qp,
		.requester = &qp->requester,
		.sends = RING_UNMAPPED,
		.origin.qp_num = qp->id,
		.origin.log2_mtu = qp->config.type == IBV_QPT_UD ? LOG2_MAX_MTU : qp->attr.log2_mtu,
		.backlog = connection->backlog,
	};
	if (qp->config.send_ring.serial &&
	    !(ring_update(self, &connection->sends, &qp->config.send_ring) &&
	      ack_path_resolve(&connection->ack, qp)))
		return false;
	order_stores();
	connection->revision = qp->revision;
	return true;
}

static inline bool complete_executed(struct thread *self, struct connection *connection)
{
	const struct requester *requester = connection->requester;

	while (requester->completed != requester->executed)
		if (!send_complete_oldest(self, connection))
			return false;
	return !is_preempted(self);
}

uint64_t run_outside_rts(struct thread *self, struct connection *connection)
{
	struct qp_entry *qp = connection->qp;
	struct requester *requester = connection->requester;

	if (qp->state >= IBV_QPS_SQE)
		return qp_flush(self, connection) ? WAKE_NEVER : WAKE_BLOCKED;
	if (requester->executed != requester->started)
		return 0;
	if (requester->notify_drained)
		qp_raise_event(qp, IBV_EVENT_SQ_DRAINED);
	requester->notify_drained = false;
	return WAKE_NEVER;
}

static OUT_OF_LINE __attribute__((flatten)) uint64_t
run_sends(struct thread *self, struct connection *connection, uint64_t turn_ends)
{
	struct qp_entry *qp = connection->qp;
	struct requester *requester = connection->requester;
	struct response response;
	struct request request;

	request.response = &response;
	for (bool first = true;; first = false) {
		enum outcome outcome;

		if (!complete_executed(self, connection))
			return WAKE_BLOCKED;
		if (unlikely(load_relaxed(&qp->state) != IBV_QPS_RTS)) {
			uint64_t wake_at = run_outside_rts(self, connection);

			if (wake_at)
				return wake_at;
		}
		if (requester->executed == requester->tail)
			return WAKE_NEVER;
		/* In the middle of a long message, a program makes way for the supervisor. */
		if (!first && requester->executed != requester->started &&
		    load_relaxed(&requester->lock.wanted))
			return WAKE_BLOCKED;
		if (turn_ends && !first && clock_ns() > turn_ends)
			return turn_ends;
		outcome = request_step(self, connection, &request);
		if (unlikely(outcome == BLOCKED))
			return WAKE_BLOCKED;
		if (unlikely(outcome == WAITING))
			return MAX(request.progress->wake_at, WAKE_BLOCKED);
	}
}

static inline void read_doorbell(const struct connection *connection)
{
	struct requester *requester = connection->requester;
	uint32_t mask = connection->sends.mask;
	/* Pairs with the provider's release. */
	uint32_t tail = load_acquire(&connection->sends.header->producer) & mask;

	/* Only a program that overwrites its ring can make the index run backwards. */
	if (((tail - requester->completed) & mask) >=
	    ((requester->tail - requester->completed) & mask))
		requester->tail = tail;
}

void qp_hand_over(struct qp_entry *qp, bool doorbell)
{
	if (doorbell)
		qp->requester.doorbell_pending = true;
	if (!local.is_supervisor)
		wake(WORK_QP, SLOT_OF(qps, qp));
}

/* The supervisor need not hear again of a wait that it knows of. */
static RARE void note_wait(const struct connection *connection, uint64_t wake_at)
{
	if (wake_at == WAKE_BLOCKED || wake_at != connection->requester->wake_at)
		qp_hand_over(connection->qp, false);
	connection->requester->wake_at = wake_at;
}

static inline void note_traffic(void)
{
	if (likely(load_relaxed(&local.tables->traffic_noted)))
		return;
	local.tables->traffic_noted = true;
	wake(WORK_TRAFFIC, 0);
}

static inline uint64_t run_locked(struct thread *self, uint32_t qp_num, bool doorbell,
				  uint64_t turn_ends)
{
	struct connection *connection = connection_of(qp_num);
	struct qp_entry *qp = ENTRY(qps, qp_num);
	uint32_t old_tail;
	uint64_t wake_at;

	if (unlikely(load_relaxed(&qp->id) != qp_num))
		return WAKE_NEVER;
	if (unlikely(connection->revision != load_relaxed(&qp->revision)) &&
	    !connection_resolve(self, connection, qp)) {
		qp_hand_over(qp, doorbell);
		return WAKE_BLOCKED;
	}
	if (turn_ends)
		connection->requester = requester_of(qp);
	old_tail = connection->requester->tail;
	if (doorbell)
		read_doorbell(connection);
	self->now = trust_clock();
	if (!turn_ends && run_small_sends(self, connection))
		return WAKE_NEVER;
	if (tracing())
		trace_posts(self, connection);
	wake_at = turn_ends && local.schedule ?
			  schedule_run(self, connection, old_tail, turn_ends) :
			  run_sends(self, connection, turn_ends);
	if (unlikely(wake_at != WAKE_NEVER))
		note_wait(connection, wake_at);
	return wake_at;
}

void qp_ring_doorbell(struct thread *self, uint32_t qp_num)
{
	struct qp_entry *qp = ENTRY(qps, qp_num);

	if (unlikely(!lock_take(self, &qp->requester.lock, LOCK_REQUESTER))) {
		qp_hand_over(qp, true);
		return;
	}
	run_locked(self, qp_num, true, 0);
	if (unlikely(!lock_release(self, &qp->requester.lock))) {
		uint16_t token = thread_token(self);

		/* It may have been robbed. */
		atomic_compare_exchange_strong(&qp->requester.lock.owner, &token, 0);
	}
	note_traffic();
}

uint64_t engine_qp_run(uint32_t id, bool doorbell)
{
	struct qp_entry *qp = ENTRY(qps, id);
	uint64_t wake_at = WAKE_BLOCKED;

	doorbell |= atomic_exchange(&qp->requester.doorbell_pending, false);
	doorbell &= qp->config.send_ring.serial != 0;
	if (requester_lock(qp)) {
		wake_at = run_locked(supervisor_thread(), id, doorbell,
				     clock_ns() + SUPERVISOR_TURN_NS);
		requester_unlock(qp);
		note_traffic();
	} else {
		qp_hand_over(qp, doorbell);
	}
	if (qp->responder.has_backlog) {
		uint64_t backlog_at = backlog_run(supervisor_thread(), qp);

		wake_at = MIN(wake_at, backlog_at);
	}
	return wake_at;
}
