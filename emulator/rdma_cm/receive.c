/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "rdma_cm/receive.h"

#include "core/fabric.h"
#include "rdma_cm/bind.h"
#include "rdma_cm/channel.h"
#include "rdma_cm/resolve.h"
#include "rdma_cm/trace.h"
#include "strict/strict.h"

#include <endian.h>
#include <string.h>

/* A message waits for a port that is down only as long as the first of the kernel's 16 tries. */
#define LINK_DOWN_TIMEOUT_NS (CM_ANSWER_TIMEOUT_NS / 16)

static const struct cm_obstacle arrived;
static const struct cm_obstacle backlog_full = { "the listener's backlog is full",
						 CM_ANSWER_TIMEOUT_NS };

/* The receiver sees the message's whole room for private data, from offset on. */
static void pass_data(struct cm_event *event, const struct cm_message *message, size_t offset,
		      size_t room)
{
	const uint8_t *data = message->parameters.private_data + offset;
	uint8_t size = (uint8_t)(room - offset);

	if (cm_id_is_datagram(event->id)) {
		memcpy(event->response.param.ud.private_data, data, size);
		event->response.param.ud.private_data_len = size;
	} else {
		memcpy(event->response.param.conn.private_data, data, size);
		event->response.param.conn.private_data_len = size;
	}
}

/* One end's initiator depth is the other's responder resources, so the two are swapped. */
static void learn_parameters(struct cm_id *id, const struct cm_message *message)
{
	struct cm_exchange *exchange = &id->exchange;

	exchange->remote_qp_num = message->parameters.qp_num;
	exchange->send_psn = message->psn;
	exchange->responder_resources = message->parameters.initiator_depth;
	exchange->initiator_depth = message->parameters.responder_resources;
	exchange->rnr_retry_count = message->parameters.rnr_retry_count;
}

static void pass_parameters(struct cm_event *event, const struct cm_message *message)
{
	const struct rdma_ucm_conn_param *sent = &message->parameters;
	struct rdma_ucm_conn_param *seen = &event->response.param.conn;

	seen->qp_num = sent->qp_num;
	seen->srq = sent->srq;
	seen->responder_resources = sent->initiator_depth;
	seen->initiator_depth = sent->responder_resources;
	seen->flow_control = sent->flow_control;
	seen->retry_count = sent->retry_count;
	seen->rnr_retry_count = sent->rnr_retry_count;
	event->response.ece = message->ece;
}

/* Rejects a request that no listener has seen. */
static void reject_unseen_req(struct cm_id *client, enum cm_reject_reason reason, const char *why)
{
	static const struct cm_message empty;
	bool datagram = cm_id_is_datagram(client);
	int status = (int)reason;

	if (datagram)
		status = reason == CM_REJECT_INVALID_SERVICE_ID ? CM_SIDR_UNSUPPORTED :
								  CM_SIDR_REJECT;
	cm_trace_message(
		client,
		&(struct cm_message){ .kind = datagram ? CM_MESSAGE_SIDR_REP : CM_MESSAGE_REJ,
				      .status = status },
		true);

	struct cm_event *event =
		cm_report_failure(client, datagram ? CM_EVENT_UNREACHABLE : CM_EVENT_REJECTED,
				  status, "%s %s", why, cm_address_text(&client->destination).text);

	if (event)
		pass_data(event, &empty, 0, datagram ? CM_SIDR_REP_DATA : CM_REJ_DATA);
	cm_enter_phase(client, CM_PHASE_OVER);
}

static uint8_t counterpart(uint8_t qp_type)
{
	return qp_type == IBV_QPT_XRC_SEND ? IBV_QPT_XRC_RECV : qp_type;
}

static void set_addresses(struct cm_id *id, const struct cm_id *listener,
			  const struct cm_message *message)
{
	const struct ibv_path_record *record = &id->route.record;

	if (listener->source.family != AF_IB) {
		cm_ip_header_parse(message->parameters.private_data, &id->destination, &id->source);
		cm_address_set_port(&id->source, cm_address_port(&listener->source));
		return;
	}
	id->destination.ib = (struct cm_sockaddr_ib){
		.family = AF_IB,
		.pkey = record->pkey,
		.flowinfo = htobe32(be32toh(record->flowlabel_hoplimit) >> 8),
	};
	id->source = id->destination;
	id->source.ib.service_id = listener->source.ib.service_id;
	id->source.ib.service_mask = UINT64_MAX;
	cm_address_set_gid(&id->source, &record->sgid);
	cm_address_set_gid(&id->destination, &record->dgid);
}

static void pair(struct cm_id *id, struct cm_id *client, const struct cm_message *message)
{
	id->state = CM_CONNECT;
	id->route = cm_route_reverse(&client->route);
	id->has_path = !cm_id_is_datagram(id);
	id->exchange.peer = client;
	client->exchange.peer = id;
	learn_parameters(id, message);
	id->exchange.retry_count = message->parameters.retry_count;
	cm_enter_phase(id, CM_PHASE_REQ_RCVD);
}

/* False if memory ran out. */
static bool announce(struct cm_id *listener, struct cm_id *client, const struct cm_message *message)
{
	bool datagram = cm_id_is_datagram(client);
	struct cm_id *id =
		cm_id_create(&listener->owner, listener->port_space, counterpart(client->qp_type));
	struct cm_event *event = id ? cm_report(listener, CM_EVENT_CONNECT_REQUEST, 0) : NULL;

	if (!event) {
		if (id)
			cm_id_destroy(id);
		return false;
	}
	pair(id, client, message);
	set_addresses(id, listener, message);
	listener->backlog--;
	event->requester = id;
	event->response.id = id->handle;
	pass_data(event, message,
		  listener->source.family == AF_IB ? 0 : sizeof(struct cm_ip_header),
		  datagram ? CM_SIDR_REQ_DATA : CM_REQ_DATA);
	if (!datagram)
		pass_parameters(event, message);
	return true;
}

static struct cm_obstacle deliver_req(struct cm_id *client, const struct cm_message *message,
				      uint64_t waited_ns)
{
	union cm_address source;
	union cm_address destination;
	bool has_header =
		cm_ip_header_parse(message->parameters.private_data, &source, &destination);
	struct cm_port port = client->route.remote;
	struct cm_id *listener = cm_find_listener(client, has_header ? &destination : NULL, &port);
	const char *obstacle = cm_set_remote_port(client, port);
	uint64_t allowance_ns = live_model->allowances.late_listener_ms * NS_PER_MS;

	obstacle = obstacle ?: cm_route_obstacle(&client->route);
	if (obstacle)
		return (struct cm_obstacle){ obstacle, LINK_DOWN_TIMEOUT_NS };
	/*
	 * On hardware, a server that calls rdma_listen() as its client starts to resolve the
	 * address wins by milliseconds. Here the scheduler decides, so the listener gets time to
	 * appear.
	 */
	if (!listener && waited_ns < allowance_ns) {
		client->exchange.missed_listener = true;
		return (struct cm_obstacle){ "nothing listens", allowance_ns };
	}
	if (!listener || listener->backlog)
		cm_trace_message(client, message, false);
	if (!listener)
		reject_unseen_req(client, CM_REJECT_INVALID_SERVICE_ID, "nothing listens on");
	else if (listener->qp_type && listener->qp_type != counterpart(client->qp_type))
		reject_unseen_req(client, CM_REJECT_CONSUMER_DEFINED,
				  "another type of queue pair is served on");
	else if (!listener->backlog || !announce(listener, client, message))
		return backlog_full;
	else if (client->exchange.missed_listener)
		cm_explain(
			client,
			"the allowance for a late listener saved its request: nothing listened on %s when it was sent, and hardware would have rejected it",
			cm_address_text(&client->destination).text);
	return arrived;
}

static void receive_rep(struct cm_id *id, const struct cm_message *message)
{
	if (id->exchange.phase != CM_PHASE_REQ_SENT)
		return;
	learn_parameters(id, message);
	cm_enter_phase(id, CM_PHASE_REP_RCVD);

	struct cm_event *event = cm_report(id, CM_EVENT_CONNECT_RESPONSE, 0);

	if (event) {
		pass_data(event, message, 0, CM_REP_DATA);
		pass_parameters(event, message);
	}
}

static struct cm_event *report_sidr_rep(struct cm_id *id, const struct cm_message *message)
{
	uint32_t qkey = message->parameters.qkey;

	if (message->status != CM_SIDR_SUCCESS)
		return cm_report_failure(id, CM_EVENT_UNREACHABLE, message->status,
					 "%s rejected the request",
					 cm_address_text(&id->destination).text);
	if (id->qkey && id->qkey != qkey)
		return cm_report_failure(id, CM_EVENT_ADDR_ERROR, -EINVAL,
					 "the service has Q_Key %#x, and this id %#x", qkey,
					 id->qkey);
	id->qkey = qkey;

	struct cm_event *event = cm_report(id, CM_EVENT_ESTABLISHED, 0);

	if (event) {
		event->response.param.ud.ah_attr = cm_route_address_vector(&id->route);
		event->response.param.ud.qp_num = message->parameters.qp_num;
		event->response.param.ud.qkey = qkey;
	}
	return event;
}

static void receive_sidr_rep(struct cm_id *id, const struct cm_message *message)
{
	if (id->exchange.phase != CM_PHASE_REQ_SENT)
		return;
	cm_enter_phase(id, CM_PHASE_OVER);

	struct cm_event *event = report_sidr_rep(id, message);

	if (event)
		pass_data(event, message, 0, CM_SIDR_REP_DATA);
}

void cm_release_rtu(struct timer *timer)
{
	struct cm_id *id = container_of(timer, struct cm_id, exchange.rtu_timer);

	cm_enter_phase(id, CM_PHASE_ESTABLISHED);
	cm_report(id, CM_EVENT_ESTABLISHED, 0);
}

static void receive_rtu(struct cm_id *id)
{
	uint32_t delay;

	if (id->exchange.phase != CM_PHASE_REP_SENT)
		return;
	delay = strict_delay(BEHAVIOUR_LATE_ESTABLISHED, id->owner.process);
	if (delay)
		timer_start(&id->exchange.rtu_timer, clock_ns() + delay);
	else
		cm_release_rtu(&id->exchange.rtu_timer);
}

static void receive_rej(struct cm_id *id, const struct cm_message *message)
{
	if (id->exchange.phase > CM_PHASE_DREQ_SENT)
		return;
	cm_enter_phase(id, CM_PHASE_OVER);

	struct cm_event *event = cm_report_failure(id, CM_EVENT_REJECTED, message->status,
						   "%s called rdma_reject, or went away",
						   cm_address_text(&id->destination).text);

	if (event)
		pass_data(event, message, 0, CM_REJ_DATA);
}

void cm_report_disconnect(struct cm_id *id)
{
	if (id->state != CM_CONNECT)
		return;
	cm_report(id, CM_EVENT_DISCONNECTED, 0);
	id->state = CM_DISCONNECT;
}

static void finish_disconnect(struct cm_id *id)
{
	cm_enter_phase(id, CM_PHASE_TIMEWAIT);
	cm_report_disconnect(id);
}

static void deliver_dreq(struct cm_id *sender, struct cm_id *id)
{
	enum cm_phase phase = id ? id->exchange.phase : CM_PHASE_OVER;

	/*
	 * The program sends DREP by calling rdma_disconnect(), unless its id is already
	 * disconnecting or gone.
	 */
	if (phase < CM_PHASE_DREQ_SENT) {
		cm_receive_dreq(id);
		return;
	}
	cm_trace_message(sender, &(struct cm_message){ .kind = CM_MESSAGE_DREP }, true);
	if (phase == CM_PHASE_DREQ_SENT)
		finish_disconnect(id);
	finish_disconnect(sender);
}

static void receive(struct cm_id *id, const struct cm_message *message)
{
	switch (message->kind) {
	case CM_MESSAGE_REP:
		receive_rep(id, message);
		break;
	case CM_MESSAGE_SIDR_REP:
		receive_sidr_rep(id, message);
		break;
	case CM_MESSAGE_RTU:
		receive_rtu(id);
		break;
	case CM_MESSAGE_REJ:
		receive_rej(id, message);
		break;
	case CM_MESSAGE_DREP:
		if (id->exchange.phase == CM_PHASE_DREQ_SENT)
			finish_disconnect(id);
		break;
	default:
		break;
	}
}

struct cm_obstacle cm_deliver(struct cm_id *sender, const struct cm_message *message,
			      uint64_t waited_ns)
{
	struct cm_id *peer = sender->exchange.peer;

	if (message->kind == CM_MESSAGE_REQ)
		return deliver_req(sender, message, waited_ns);
	if (cm_route_obstacle(&sender->route))
		return (struct cm_obstacle){ cm_route_obstacle(&sender->route),
					     LINK_DOWN_TIMEOUT_NS };
	/* Data may pass an RTU, but no other message does. */
	if (peer && peer->exchange.rtu_timer.position)
		cm_release_rtu(&peer->exchange.rtu_timer);
	cm_trace_message(sender, message, false);
	if (message->kind == CM_MESSAGE_DREQ)
		deliver_dreq(sender, peer);
	else if (peer)
		receive(peer, message);
	return arrived;
}
