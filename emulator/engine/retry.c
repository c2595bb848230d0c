/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Timeouts, receiver-not-ready answers, and what each transport does about them. */
#include "engine/clock.h"
#include "engine/service.h"
#include "engine/transfer.h"

#define ACK_TIMEOUT_UNIT_NS 4096
#define RNR_RETRY_FOREVER 7

/*
 * An adapter's receiver runs beside its sender; here it may be waiting for a CPU. So in a stream
 * the sender first spins, and then an unreliable one holds its message for a while.
 */
#define STREAM_SPIN_NS (30 * NS_PER_US)
#define STREAM_PATIENCE_NS (250 * NS_PER_MS)

/* An endless wait is polled ever more slowly, up to this. */
#define SLOWEST_POLL_NS (10 * NS_PER_MS)

/* Code 1 is 10 µs, and every second code doubles it; code 0 comes after 31. */
static uint64_t rnr_timer_ns(unsigned int code)
{
	if (code == 1)
		return 10 * NS_PER_US;
	code = code ? code : 32;
	return (code % 2 ? 15 : 10) * NS_PER_US << code / 2;
}

static enum outcome wait_until(struct transfer *transfer, enum send_wait wait, uint64_t time)
{
	transfer->qp->requester.attempt.wait = wait;
	transfer->qp->requester.attempt.wake_at = time;
	return WAITING;
}

static enum outcome send_into_the_void(struct transfer *transfer)
{
	struct qp_entry *qp = transfer->qp;
	uint32_t length = transfer->local.length;
	uint32_t packets = qp->type == IBV_QPT_UD ? 1 : packets_of(length, qp->log2_mtu);

	explain_request(transfer, "is dropped, and completes as sent");
	qp->requester.psn = (qp->requester.psn + packets) & PSN_MASK;
	if (load_relaxed(&port_entry(qp->port)->active)) {
		count_up(&qp->requester.traffic.bytes_out, length);
		count_up(&qp->requester.traffic.packets_out, packets);
	}
	return DONE;
}

enum outcome retry_lost(struct transfer *transfer)
{
	const struct qp_entry *qp = transfer->qp;

	if (!is_reliable(qp))
		return send_into_the_void(transfer);
	if (!qp->timeout) {
		explain_request(transfer, "will never complete, since the QP's timeout is 0");
		return wait_until(transfer, WAIT_ACK, WAKE_NEVER);
	}
	/* Said now, because the reason is not known any more when the last timeout ends. */
	if (qp->requester.attempt.timeouts == qp->retry_cnt)
		explain_request(transfer, "completes with RETRY_EXC_ERR after %u retries",
				qp->retry_cnt);
	return wait_until(transfer, WAIT_ACK,
			  clock_ns() + ((uint64_t)ACK_TIMEOUT_UNIT_NS << qp->timeout));
}

static enum outcome drop_unreceived(struct transfer *transfer)
{
	struct responder *responder = &transfer->peer->responder;

	if (!transfer->injected) {
		if (!lock_take(&responder->lock))
			return BLOCKED;
		responder->streak = 0;
		lock_release(&responder->lock);
	}
	transfer->qp->requester.attempt.first_refused_at = 0;
	count_on_port(transfer->peer->port, COUNTER_OUT_OF_BUFFER);
	return LOST;
}

static enum outcome take_rnr_nak(struct transfer *transfer, uint64_t now, uint64_t poll_interval)
{
	struct qp_entry *qp = transfer->qp;
	struct attempt *attempt = &qp->requester.attempt;
	uint64_t timer = rnr_timer_ns(transfer->rnr_timer);

	count_on_port(transfer->peer->port, COUNTER_OUT_OF_BUFFER);
	count_on_port(qp->port, COUNTER_RNR_NAKS_RECEIVED);
	attempt->timeouts = 0;
	if (qp->rnr_retry == RNR_RETRY_FOREVER)
		return wait_until(transfer, transfer->streaming ? WAIT_RECEIVER : WAIT_RNR,
				  now + (timer > poll_interval ? timer : poll_interval));
	if (attempt->rnr_naks++ < qp->rnr_retry)
		return wait_until(transfer, WAIT_RNR, now + timer);
	count_on_port(qp->port, COUNTER_RNR_RETRY_EXCEEDED);
	transfer->status = IBV_WC_RNR_RETRY_EXC_ERR;
	return FAILED;
}

enum outcome retry_not_ready(struct transfer *transfer)
{
	const struct qp_entry *qp = transfer->qp;
	struct attempt *attempt = &transfer->qp->requester.attempt;
	bool patient = transfer->streaming && (!is_reliable(qp) || qp->rnr_retry);
	uint64_t now = clock_ns();
	uint64_t waited;
	uint64_t poll_interval;

	if (!attempt->first_refused_at)
		attempt->first_refused_at = now;
	waited = now - attempt->first_refused_at;
	if (patient && !local.is_supervisor && waited < STREAM_SPIN_NS)
		return NOT_READY;
	/* A doorbell's early look has found nothing, and the timer runs on. */
	if (attempt->wait == WAIT_RECEIVER && now < attempt->wake_at)
		return WAITING;
	poll_interval = waited / 4 < SLOWEST_POLL_NS ? waited / 4 : SLOWEST_POLL_NS;
	if (is_reliable(qp))
		return take_rnr_nak(transfer, now, poll_interval);
	if (patient && waited < STREAM_PATIENCE_NS)
		return wait_until(transfer, WAIT_RECEIVER, now + STREAM_SPIN_NS + poll_interval);
	return drop_unreceived(transfer);
}

enum outcome retry_due(struct transfer *transfer)
{
	struct qp_entry *qp = transfer->qp;
	struct attempt *attempt = &qp->requester.attempt;
	enum send_wait wait = attempt->wait;

	if (wait == WAIT_RECEIVER)
		return DONE;
	if (clock_ns() < attempt->wake_at)
		return WAITING;
	attempt->wait = WAIT_NONE;
	transfer->backlogged = wait == WAIT_DELAY;
	if (wait != WAIT_ACK)
		return DONE;
	count_on_port(qp->port, COUNTER_ACK_TIMEOUTS);
	if (attempt->timeouts++ < qp->retry_cnt)
		return DONE;
	count_on_port(qp->port, COUNTER_RETRY_EXCEEDED);
	transfer->status = IBV_WC_RETRY_EXC_ERR;
	return FAILED;
}
