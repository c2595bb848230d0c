/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Completion channels, and the asynchronous events that traffic causes. */
#include "scenario.h"

#include <fcntl.h>
#include <poll.h>

static void send_one(struct pair *pair, unsigned int flags)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SIGNALED | flags };

	if (!pair->responder.qp->srq)
		MUST(try_receive(pair->responder.qp, 2, sge_at(pair->responder.mr, 0, 8)));
	MUST(try_send(pair->requester.qp, &wr));
	await_completion(pair->requester.cq);
}

static void observe_notifications(const char *name, struct ibv_comp_channel *channel, int expected)
{
	struct pollfd readable = { .fd = channel->fd, .events = POLLIN };
	struct ibv_cq *cq;
	void *cq_context;
	int count = 0;

	while (poll(&readable, 1, count < expected ? 5000 : 30) > 0) {
		MUST(ibv_get_cq_event(channel, &cq, &cq_context));
		ibv_ack_cq_events(cq, 1);
		count++;
	}
	observe(name, "%d", count);
}

static void arming(void)
{
	struct ibv_comp_channel *channel = MUST_GET(ibv_create_comp_channel(nic.context));
	struct ibv_cq *cq = MUST_GET(ibv_create_cq(nic.context, 31, NULL, channel, 0));
	struct pair pair;
	void *cq_context;

	topic("notify");
	pair_create_with(&pair, IBV_QPT_RC, NULL, cq);
	pair_connect(&pair);
	send_one(&pair, 0);
	observe_notifications("unarmed", channel, 0);
	observe_error("arm", ibv_req_notify_cq(cq, 0));
	observe_notifications("armed_after_completion", channel, 0);
	send_one(&pair, 0);
	send_one(&pair, 0);
	observe_notifications("armed_once", channel, 1);
	observe_error("arm_solicited", ibv_req_notify_cq(cq, 1));
	send_one(&pair, 0);
	observe_notifications("unsolicited", channel, 0);
	send_one(&pair, IBV_SEND_SOLICITED);
	observe_notifications("solicited", channel, 1);
	MUST(ibv_req_notify_cq(cq, 0));
	MUST(ibv_req_notify_cq(cq, 1));
	send_one(&pair, 0);
	observe_notifications("armed_for_all_then_solicited", channel, 1);
	observe_error("resize_with_entries", ibv_resize_cq(cq, 100));
	observe_completions("entries_after_resize", cq, 6);

	MUST(fcntl(channel->fd, F_SETFL, O_NONBLOCK));
	observe_error("empty_channel", ibv_get_cq_event(channel, &cq, &cq_context) ? errno : 0);
	observe_error("destroy_used_channel", ibv_destroy_comp_channel(channel));
	MUST(ibv_req_notify_cq(cq, 0));
	send_one(&pair, 0);
	pair_close(&pair);
	observe_notifications("of_destroyed_cq", channel, 0);
	observe_error("destroy_channel", ibv_destroy_comp_channel(channel));
}

static void shared_queue_events(void)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 7, .max_sge = 1 } };
	struct ibv_srq *srq = MUST_GET(ibv_create_srq(nic.pd, &init));
	struct ibv_srq_attr attr = { .srq_limit = 3 };
	struct ibv_recv_wr wr = { 0 }, *bad;
	struct pair pair;

	topic("srq_limit");
	pair_create_with(&pair, IBV_QPT_RC, srq, NULL);
	pair_connect(&pair);
	for (wr.wr_id = 1; wr.wr_id <= 4; wr.wr_id++)
		MUST(ibv_post_srq_recv(srq, &wr, &bad));
	MUST(ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT));
	send_one(&pair, 0);
	observe_events("at_limit");
	send_one(&pair, 0);
	observe_events("below_limit");
	send_one(&pair, 0);
	observe_events("further_below");
	MUST(ibv_query_srq(srq, &attr));
	observe("afterwards", "%u", attr.srq_limit);

	topic("srq_qp_to_error");
	qp_set_state(pair.responder.qp, IBV_QPS_ERR);
	observe_outcome(&pair, 0, 3);
	MUST(ibv_destroy_srq(srq));
}

static void state_events(void)
{
	struct ibv_qp_attr drain = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1 };
	struct pair pair;

	topic("first_message_in_rtr");
	pair_create(&pair, IBV_QPT_RC);
	bring_to(pair.requester.qp, usual_attr(pair.responder.qp->qp_num), IBV_QPS_RTS);
	bring_to(pair.responder.qp, usual_attr(pair.requester.qp->qp_num), IBV_QPS_RTR);
	send_one(&pair, 0);
	observe_outcome(&pair, 0, 1);

	topic("drain");
	pair_open(&pair, IBV_QPT_RC);
	observe_error("modify", ibv_modify_qp(pair.requester.qp, &drain,
					      IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
	observe_outcome(&pair, 0, 0);
}

static void overrun(void)
{
	struct ibv_cq *cq = MUST_GET(ibv_create_cq(nic.context, 3, NULL, NULL, 0));
	struct pair pair;

	topic("cq_overrun");
	pair_create_with(&pair, IBV_QPT_UC, NULL, cq);
	pair_connect(&pair);
	for (int i = 0; i < cq->cqe; i++)
		send_one(&pair, 0);
	observe_events("when_full");
	observe_error("shrink", ibv_resize_cq(cq, 1));
	send_one(&pair, 0);
	observe_events("events");
	observe_state("state", pair.responder.qp);
	pair_close(&pair);
}

void scenario_notification(void)
{
	arming();
	shared_queue_events();
	state_events();
	overrun();
}
