/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A request on a connected queue pair, from its arrival at the responder to the acknowledgement. */
#include "engine/service.h"
#include "engine/transfer.h"

#include <inttypes.h>

static enum outcome enter_xrc_srq(struct transfer *transfer)
{
	uint32_t number = transfer->request.slot->xrc_srq_num;
	struct srq_entry *srq = ENTRY(srqs, number);

	if (!lock_take(&srq->lock))
		return BLOCKED;
	transfer->xrc_srq = srq;
	if (!number || srq->id != number || srq->xrcd != transfer->peer->xrcd)
		return fail(transfer, IBV_WC_REM_INV_REQ_ERR,
			    "the XRC domain of QP %#x has no SRQ %#x", transfer->peer->id, number);
	return DONE;
}

static enum outcome check_peer(struct transfer *transfer)
{
	const struct qp_entry *peer = transfer->peer;
	uint32_t qp_num = transfer->qp->dest_qp_num;
	uint32_t state = load_relaxed(&peer->state);

	if (!qp_num || load_relaxed(&peer->id) != qp_num)
		return lose(transfer, "there is no QP %#x: the number is wrong, or the QP is gone",
			    qp_num);
	if (state < IBV_QPS_RTR || state == IBV_QPS_ERR)
		return lose(transfer, "QP %#x is in %s, and receives nothing", qp_num,
			    qp_state_name(state));
	return route_connected(transfer);
}

static enum outcome enter_peer(struct transfer *transfer)
{
	struct qp_entry *peer = ENTRY(qps, transfer->qp->dest_qp_num);
	enum outcome outcome;

	if (!lock_take(&peer->responder.lock))
		return BLOCKED;
	transfer->peer = peer;
	outcome = check_peer(transfer);
	if (outcome != DONE)
		lock_release(&peer->responder.lock);
	return outcome;
}

static void leave_peer(struct transfer *transfer)
{
	if (transfer->xrc_srq)
		lock_release(&transfer->xrc_srq->lock);
	transfer->xrc_srq = NULL;
	lock_release(&transfer->peer->responder.lock);
}

static enum outcome check_sequence(struct transfer *transfer)
{
	const struct qp_entry *qp = transfer->qp;
	const struct qp_entry *peer = transfer->peer;
	uint32_t ahead = (qp->requester.psn - peer->responder.psn) & PSN_MASK;

	if (!ahead || !is_reliable(qp))
		return DONE;
	count_on_port(peer->port,
		      ahead > PSN_MASK / 2 ? COUNTER_DUPLICATE_REQUESTS : COUNTER_OUT_OF_SEQUENCE);
	if (peer->dest_qp_num != qp->id)
		return lose(transfer, "QP %#x answers to QP %#x, not to the sender", peer->id,
			    peer->dest_qp_num);
	return lose(transfer, "it has PSN %#x, and QP %#x expects %#x", qp->requester.psn, peer->id,
		    peer->responder.psn);
}

static enum outcome check_packet_size(struct transfer *transfer)
{
	const struct qp_entry *qp = transfer->qp;
	const struct qp_entry *peer = transfer->peer;
	uint32_t length = transfer->local.length;
	uint32_t mtu = 1U << qp->log2_mtu;
	uint32_t peer_mtu = 1U << peer->log2_mtu;
	uint32_t packet = length < mtu ? length : mtu;
	uint32_t link_mtu = load_relaxed(&port_entry(qp->port)->mtu);
	uint32_t peer_link_mtu = load_relaxed(&port_entry(peer->port)->mtu);

	if (peer_link_mtu < link_mtu)
		link_mtu = peer_link_mtu;
	if (packet > link_mtu)
		return lose(transfer, "its packets have %u bytes, and a port's MTU is %u", packet,
			    link_mtu);
	if (mtu != peer_mtu && (length > mtu || length > peer_mtu))
		return fail(transfer,
			    transfer->operation->flags & OP_READS ? IBV_WC_BAD_RESP_ERR :
								    IBV_WC_REM_INV_REQ_ERR,
			    "the sender's path MTU is %u, and that of QP %#x is %u", mtu, peer->id,
			    peer_mtu);
	return DONE;
}

static enum outcome check_packets(struct transfer *transfer)
{
	enum outcome outcome = check_sequence(transfer);

	if (outcome == DONE && transfer->local.length > SMALLEST_MTU)
		outcome = check_packet_size(transfer);
	return outcome;
}

static enum outcome find_target(struct transfer *transfer, struct span *target)
{
	const struct send_request *request = &transfer->request;
	const struct qp_entry *peer = transfer->peer;
	unsigned int flags = transfer->operation->flags;
	struct key_use use = {
		.key = request->rkey,
		.pd = transfer->xrc_srq ? transfer->xrc_srq->queue.pd : peer->pd,
		.access = IBV_ACCESS_REMOTE_WRITE,
		.iova = request->remote_addr,
		.length = transfer->local.length,
		.responder = peer,
		.what = "write",
		.status = IBV_WC_REM_ACCESS_ERR,
	};

	if (flags & (OP_READS | OP_ATOMIC)) {
		use.access = flags & OP_READS ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_ATOMIC;
		use.what = flags & OP_READS ? "read" : "atomic";
		if (!peer->max_dest_rd_atomic)
			return fail(transfer, IBV_WC_REM_INV_REQ_ERR,
				    "the max_dest_rd_atomic of QP %#x is 0", peer->id);
	}
	if (!(peer->access & use.access))
		return fail(transfer, IBV_WC_REM_INV_REQ_ERR,
			    "the qp_access_flags of QP %#x, %#x, do not allow a remote %s",
			    peer->id, peer->access, use.what);
	if ((flags & OP_ATOMIC || request->opcode == SOFTHCA_WR_ATOMIC_WRITE) &&
	    use.iova % sizeof(uint64_t))
		return fail(transfer, IBV_WC_REM_INV_REQ_ERR,
			    "the remote address %#" PRIx64 " is not a multiple of 8", use.iova);
	/* The specification (C9-88) has no key checked for an empty read or write. */
	if (!use.length)
		return DONE;
	if (key_resolve(transfer, &use, target) != DONE)
		return FAILED;
	return carry_settle(target->process, target->address, target->length) ? DONE : BLOCKED;
}

static enum outcome move_data(struct transfer *transfer, const struct span *target)
{
	const struct buffer *own = &transfer->local;
	bool writes = transfer->operation->flags & OP_WRITES;
	enum copy_result result =
		writes ? copy_spans(target, 1, own->spans, own->count, COPY_TAIL_LAST) :
			 copy_spans(own->spans, own->count, target, target->length != 0, 0);

	return result == COPY_DONE ? DONE :
				     copy_failed(transfer, result, writes, IBV_WC_REM_ACCESS_ERR);
}

static enum outcome deliver(struct transfer *transfer, const struct span *write_target)
{
	const struct address *path = &transfer->qp->path;
	struct arrival arrival = {
		.payload = write_target ? NULL : &transfer->local,
		.write_target = write_target,
		.slid = source_lid(path),
		.sl = path->sl,
	};

	return receive_message(transfer, &arrival);
}

static enum outcome respond(struct transfer *transfer)
{
	unsigned int flags = transfer->operation->flags;
	enum outcome outcome = check_packets(transfer);
	struct span target = { .length = 0 };

	if (outcome == DONE && transfer->peer->type == IBV_QPT_XRC_RECV)
		outcome = enter_xrc_srq(transfer);
	if (outcome != DONE)
		return outcome;
	if (flags & OP_SENDS)
		return deliver(transfer, NULL);
	outcome = find_target(transfer, &target);
	if (outcome != DONE)
		return outcome;
	if (flags & OP_ATOMIC)
		return atomic_execute(transfer, &target);
	return flags & OP_IMMEDIATE ? deliver(transfer, &target) : move_data(transfer, &target);
}

static void count_direction(struct traffic *from, struct traffic *to, uint64_t bytes,
			    uint32_t packets)
{
	count_up(&from->bytes_out, bytes);
	count_up(&from->packets_out, packets);
	count_up(&to->bytes_in, bytes);
	count_up(&to->packets_in, packets);
}

void connected_account(struct qp_entry *qp, struct qp_entry *peer, unsigned int flags,
		       uint32_t messages, uint64_t bytes, uint32_t packets)
{
	struct requester *requester = &qp->requester;
	struct responder *responder = &peer->responder;

	responder->psn = (requester->psn + packets) & PSN_MASK;
	if (peer->dest_qp_num == load_relaxed(&qp->id) || !is_reliable(peer))
		requester->psn = responder->psn;

	count_up(&requester->traffic.messages, messages);
	count_up(&responder->traffic.messages, messages);
	if (flags & (OP_READS | OP_ATOMIC)) {
		count_direction(&requester->traffic, &responder->traffic, 0, messages);
		count_direction(&responder->traffic, &requester->traffic, bytes, packets);
		count_up(flags & OP_READS ? &responder->reads : &responder->atomics, messages);
	} else {
		count_direction(&requester->traffic, &responder->traffic, bytes, packets);
		if (flags & OP_WRITES)
			count_up(&responder->writes, messages);
	}

	if (!responder->established && load_relaxed(&peer->state) == IBV_QPS_RTR)
		qp_raise_event(peer, IBV_EVENT_COMM_EST);
	responder->established = true;
}

static bool blames_responder(enum ibv_wc_status status)
{
	return status == IBV_WC_REM_ACCESS_ERR || status == IBV_WC_REM_INV_REQ_ERR ||
	       status == IBV_WC_REM_OP_ERR;
}

/* A reliable responder that refuses a request fails too. An unreliable one drops it in silence. */
static enum outcome refuse_request(struct transfer *transfer)
{
	struct qp_entry *peer = transfer->peer;

	if (!is_reliable(peer))
		return LOST;
	/* One that completed a receive with the error has been told already. */
	if (transfer->failed_peer != peer) {
		qp_set_error(peer);
		transfer->failed_peer = peer;
		qp_raise_event(peer, transfer->status == IBV_WC_REM_ACCESS_ERR ?
					     IBV_EVENT_QP_ACCESS_ERR :
					     IBV_EVENT_QP_REQ_ERR);
	}
	return FAILED;
}

static enum outcome return_atomic_result(struct transfer *transfer)
{
	struct span result = span_of(&transfer->qp->requester.attempt.atomic_result, 8);
	enum copy_result copied =
		copy_spans(transfer->local.spans, transfer->local.count, &result, 1, 0);

	return copied == COPY_DONE ? DONE :
				     copy_failed(transfer, copied, false, IBV_WC_LOC_PROT_ERR);
}

static enum outcome exchange(struct transfer *transfer)
{
	const struct qp_entry *qp = transfer->qp;
	uint32_t length = transfer->local.length;
	enum outcome outcome = enter_peer(transfer);

	if (outcome != DONE)
		return outcome;
	outcome = pace(transfer, transfer->peer->port);
	if (outcome == DONE)
		outcome = respond(transfer);
	if (outcome == DONE) {
		connected_account(transfer->qp, transfer->peer, transfer->operation->flags, 1,
				  length, packets_of(length, qp->log2_mtu));
		if (is_reliable(qp) && transfer->peer->dest_qp_num != qp->id)
			outcome = lose(transfer, "QP %#x answers to QP %#x, not to the sender",
				       transfer->peer->id, transfer->peer->dest_qp_num);
	} else if (outcome == FAILED && blames_responder(transfer->status)) {
		outcome = refuse_request(transfer);
	}
	leave_peer(transfer);
	return outcome;
}

enum outcome connected_transmit(struct transfer *transfer)
{
	struct attempt *attempt = &transfer->qp->requester.attempt;
	enum outcome outcome = attempt->atomic_done ? DONE : exchange(transfer);

	if (outcome != DONE || !(transfer->operation->flags & OP_ATOMIC))
		return outcome;
	/* Storing the result may have to wait, and the operation must not then run again. */
	attempt->atomic_done = true;
	return return_atomic_result(transfer);
}
