/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The engine's work that must wait, and what a dead process left half done. */
#include "engine/service.h"

#include "engine/clock.h"
#include "engine/transfer.h"
#include "uverbs/command.h"
#include "uverbs/key.h"
#include "uverbs/queues.h"
#include "uverbs/uverbs.h"
#include "uverbs/xrc.h"

#define FIRST_RETRY_NS (20 * NS_PER_US)
#define SLOWEST_RETRY_NS (20 * NS_PER_MS)
/* A receive posted just as its QP failed has rung no doorbell, and is flushed after this. */
#define SECOND_FLUSH_NS NS_PER_MS

static void send_events(struct qp *qp)
{
	uint32_t events = atomic_exchange(&qp_entry_of(qp)->events, 0);

	/* In the order of their numbers, errors come before LAST_WQE_REACHED. */
	for (; events; events &= events - 1) {
		uint32_t type = (uint32_t)__builtin_ctz(events);

		event_source_send(&qp->object.async, type);
		xrc_send_event(qp, type);
	}
}

static uint64_t back_off(struct qp *qp)
{
	if (qp->retry_ns < SLOWEST_RETRY_NS)
		qp->retry_ns = qp->retry_ns ? qp->retry_ns * 2 : FIRST_RETRY_NS;
	return clock_ns() + qp->retry_ns;
}

void qp_service(struct qp *qp, bool doorbell)
{
	uint64_t wake_at = qp_run(qp->object.id, doorbell);

	send_events(qp);
	if (wake_at == WAKE_BLOCKED)
		wake_at = back_off(qp);
	else
		qp->retry_ns = 0;
	if (wake_at == WAKE_NEVER && qp_entry_of(qp)->state == IBV_QPS_ERR && !qp->flushed_twice)
		wake_at = clock_ns() + SECOND_FLUSH_NS;
	if (wake_at == WAKE_NEVER)
		timer_stop(&qp->timer);
	else
		timer_start(&qp->timer, wake_at);
}

void qp_timer_expired(struct timer *timer)
{
	struct qp *qp = container_of(timer, struct qp, timer);
	const struct qp_entry *entry = qp_entry_of(qp);

	qp->flushed_twice = entry->state == IBV_QPS_ERR && !entry->requester.attempt.wait;
	qp_service(qp, false);
}

void qp_fail(struct qp *qp)
{
	qp_set_error(qp_entry_of(qp));
	qp_service(qp, false);
}

static void serve(enum work_kind kind, uint32_t slot)
{
	static const enum object_kind object_kinds[WORK_KIND_COUNT] = {
		[WORK_QP] = OBJECT_QP,
		[WORK_CQ] = OBJECT_CQ,
		[WORK_SRQ] = OBJECT_SRQ,
		[WORK_REGION] = OBJECT_MR,
	};
	struct object *object = object_kinds[kind] ? object_at(object_kinds[kind], slot) : NULL;

	if (kind == WORK_DEVICE_FATAL && slot < live_model->device_count)
		device_fail(device_at(slot), CONTEXT_FATAL);
	else if (kind == WORK_TRAFFIC)
		counters_changed();
	else if (kind == WORK_FAULT && slot < MAX_FAULTS)
		fault_retire(slot);
	else if (object && kind == WORK_QP)
		qp_service(qp_of(object), false);
	else if (object && kind == WORK_CQ)
		cq_service(container_of(object, struct cq, object));
	else if (object && kind == WORK_SRQ)
		srq_service(container_of(object, struct srq, object));
	else if (object)
		mr_seek_backing(container_of(object, struct mr, key.object));
}

void uverbs_serve_work(void)
{
	/* A queue pair's work makes more, for its peer and their CQs. Any beyond that can wait. */
	for (int round = 0; round < 3 && atomic_load(&local.tables->work_kinds); round++)
		work_take(serve);
}

static bool free_lock(struct lock *lock, uint32_t process)
{
	if (load_relaxed(&lock->owner) != process)
		return false;
	lock_release(lock);
	return true;
}

/*
 * The queue pair may outlive a process that died while working on its sends. Nobody knows whether
 * the request at the head took effect, and running it twice would be worse than failing.
 */
static void abandon_sends(struct qp_entry *qp)
{
	struct requester *requester = &qp->requester;
	uint32_t mask = qp->send_ring.index_mask;

	/* A flush completes a request first, and only then counts it as executed. */
	if (((requester->executed - requester->completed) & mask) >
	    ((requester->tail - requester->completed) & mask)) {
		requester->executed = requester->completed;
		requester->attempt = (struct attempt){ 0 };
	}
	if (qp->state != IBV_QPS_RTS || requester->executed == requester->tail)
		return;
	explain(qp, "it fails, because a process ended in the middle of one of its sends");
	qp_set_error(qp);
	qp_raise_event(qp, IBV_EVENT_QP_FATAL);
}

/* CQs go first: finishing a completion moves a receive queue that the process still has locked. */
void uverbs_recover_from(uint32_t process)
{
	struct tables *tables = local.tables;

	for (uint32_t slot = 0; slot < object_slots_used(OBJECT_CQ); slot++) {
		if (load_relaxed(&tables->cqs[slot].lock.owner) == process) {
			cq_recover(&tables->cqs[slot]);
			lock_release(&tables->cqs[slot].lock);
			work_request(WORK_CQ, slot);
		}
	}
	for (uint32_t slot = 0; slot < object_slots_used(OBJECT_SRQ); slot++)
		if (free_lock(&tables->srqs[slot].lock, process))
			work_request(WORK_SRQ, slot);
	for (uint32_t slot = 0; slot < object_slots_used(OBJECT_QP); slot++) {
		struct qp_entry *qp = &tables->qps[slot];
		bool requested = load_relaxed(&qp->requester.lock.owner) == process;
		bool responded = free_lock(&qp->responder.lock, process);

		if (requested) {
			abandon_sends(qp);
			lock_release(&qp->requester.lock);
		}
		/* It may also have died between changing a QP and asking for the supervisor. */
		if (requested || responded || qp->requester.rung || qp->requester.attempt.wait ||
		    qp->state == IBV_QPS_ERR)
			work_request(WORK_QP, slot);
	}
}
