/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Creating, resizing, filling and destroying CQs, SRQs and QPs. */
#include "scenario.h"

static struct ibv_cq *create_cq_ex(uint64_t wc_flags, uint32_t comp_mask, uint32_t flags)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = 8, .wc_flags = wc_flags, .comp_mask = comp_mask, .flags = flags
	};

	return ibv_cq_ex_to_cq(ibv_create_cq_ex(nic.context, &attr));
}

static void try_cq(const char *name, int size, int vector)
{
	TRY(name, ibv_create_cq(nic.context, size, NULL, NULL, vector), ibv_destroy_cq);
}

static void completion_queues(void)
{
	struct ibv_cq *cq = MUST_GET(ibv_create_cq(nic.context, 10, NULL, NULL, 0));
	struct ibv_qp_init_attr init = usual_init(IBV_QPT_RC, cq);
	struct ibv_qp *qp = MUST_GET(ibv_create_qp(nic.pd, &init));

	topic("create_cq");
	observe("size_for_10", "%d", cq->cqe);
	try_cq("empty", 0, 0);
	try_cq("negative", -1, 0);
	try_cq("one", 1, 0);
	try_cq("too_large", limits.max_cqe + 1, 0);
	try_cq("last_vector", 1, nic.context->num_comp_vectors - 1);
	try_cq("past_last_vector", 1, nic.context->num_comp_vectors);
	TRY("ex", create_cq_ex(IBV_WC_STANDARD_FLAGS, 0, 0), ibv_destroy_cq);
	TRY("ex_timestamps", create_cq_ex(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP, 0, 0),
	    ibv_destroy_cq);
	TRY("ex_vlan", create_cq_ex(IBV_WC_EX_WITH_CVLAN, 0, 0), ibv_destroy_cq);
	TRY("ex_unknown_member", create_cq_ex(0, 1 << 10, 0), ibv_destroy_cq);
	TRY("ex_single_threaded",
	    create_cq_ex(0, IBV_CQ_INIT_ATTR_MASK_FLAGS, IBV_CREATE_CQ_ATTR_SINGLE_THREADED),
	    ibv_destroy_cq);
	TRY("ex_ignore_overrun",
	    create_cq_ex(0, IBV_CQ_INIT_ATTR_MASK_FLAGS, IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN),
	    ibv_destroy_cq);

	topic("resize_cq");
	observe_error("to_0", ibv_resize_cq(cq, 0));
	observe_error("too_large", ibv_resize_cq(cq, limits.max_cqe + 1));
	observe_error("to_100", ibv_resize_cq(cq, 100));
	observe("size_for_100", "%d", cq->cqe);
	observe_error("to_2", ibv_resize_cq(cq, 2));

	topic("destroy_cq");
	observe_error("with_qp", ibv_destroy_cq(cq));
	MUST(ibv_destroy_qp(qp));
	observe_error("unused", ibv_destroy_cq(cq));
}

static struct ibv_srq *create_srq(uint32_t max_wr, uint32_t max_sge)
{
	return ibv_create_srq(nic.pd,
			      &(struct ibv_srq_init_attr){ .attr = { max_wr, max_sge, 0 } });
}

static void modify_srq(const char *name, struct ibv_srq *srq, int mask, uint32_t value)
{
	struct ibv_srq_attr attr = { .max_wr = value, .srq_limit = value };

	observe_error(name, ibv_modify_srq(srq, &attr, mask));
}

static void observe_srq(const char *name, struct ibv_srq *srq)
{
	struct ibv_srq_attr attr;

	MUST(ibv_query_srq(srq, &attr));
	observe(name, "%u requests, limit %u", attr.max_wr, attr.srq_limit);
}

static int fill_srq(struct ibv_srq *srq, int *error)
{
	struct ibv_recv_wr wr = { 0 }, *bad;
	int count = 0;

	while (count < 1000 && !(*error = ibv_post_srq_recv(srq, &wr, &bad)))
		count++;
	return count;
}

static void shared_queues(void)
{
	struct ibv_srq *srq = MUST_GET(create_srq(7, 2));
	struct ibv_qp_init_attr init = usual_init(IBV_QPT_RC, nic.cq);
	struct ibv_sge list[64] = { 0 };
	struct ibv_recv_wr wide = { .sg_list = list, .num_sge = ARRAY_SIZE(list) }, *bad;
	struct ibv_qp *qp;
	int error;

	topic("create_srq");
	TRY("empty", create_srq(0, 1), ibv_destroy_srq);
	TRY("no_sges", create_srq(1, 0), ibv_destroy_srq);
	TRY("too_deep", create_srq(limits.max_srq_wr + 1, 1), ibv_destroy_srq);
	TRY("too_wide", create_srq(1, limits.max_srq_sge + 1), ibv_destroy_srq);

	topic("srq");
	observe_srq("new", srq);
	modify_srq("limit", srq, IBV_SRQ_LIMIT, 3);
	observe_srq("with_limit", srq);
	modify_srq("limit_above_size", srq, IBV_SRQ_LIMIT, 8);
	modify_srq("size_below_limit", srq, IBV_SRQ_MAX_WR, 2);
	modify_srq("size_0", srq, IBV_SRQ_MAX_WR, 0);
	modify_srq("too_deep", srq, IBV_SRQ_MAX_WR, limits.max_srq_wr + 1);
	modify_srq("no_limit", srq, IBV_SRQ_LIMIT, 0);
	observe_error("too_many_sges", ibv_post_srq_recv(srq, &wide, &bad));
	observe("holds", "%d", fill_srq(srq, &error));
	observe_error("full", error);
	modify_srq("grow", srq, IBV_SRQ_MAX_WR, 15);
	observe("holds_more", "%d", fill_srq(srq, &error));
	modify_srq("shrink_below_contents", srq, IBV_SRQ_MAX_WR, 3);

	init.srq = srq;
	qp = MUST_GET(ibv_create_qp(nic.pd, &init));
	bring_to(qp, usual_attr(0), IBV_QPS_INIT);
	observe_error("post_recv_on_its_qp", try_receive(qp, 0, list[0]));
	observe_error("destroy_with_qp", ibv_destroy_srq(srq));
	MUST(ibv_destroy_qp(qp));
	observe_error("destroy", ibv_destroy_srq(srq));
}

#define TRY_QP(name, change)                                                   \
	do {                                                                   \
		struct ibv_qp_init_attr init = usual_init(IBV_QPT_RC, nic.cq); \
		init.change;                                                   \
		TRY(name, ibv_create_qp(nic.pd, &init), ibv_destroy_qp);       \
	} while (0)

static void try_qp_ex(const char *name, enum ibv_qp_type type, uint64_t send_ops, uint32_t flags)
{
	struct ibv_qp_init_attr_ex init = {
		.send_cq = nic.cq,
		.recv_cq = nic.cq,
		.cap = usual_cap,
		.qp_type = type,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS |
			     IBV_QP_INIT_ATTR_CREATE_FLAGS,
		.pd = nic.pd,
		.create_flags = flags,
		.send_ops_flags = send_ops,
	};

	TRY(name, ibv_create_qp_ex(nic.context, &init), ibv_destroy_qp);
}

static void queue_pairs(void)
{
	topic("create_qp");
	TRY_QP("rc", qp_type = IBV_QPT_RC);
	TRY_QP("uc", qp_type = IBV_QPT_UC);
	TRY_QP("ud", qp_type = IBV_QPT_UD);
	TRY_QP("raw_packet", qp_type = IBV_QPT_RAW_PACKET);
	TRY_QP("unknown_type", qp_type = 77);
	TRY_QP("no_sends", cap.max_send_wr = 0);
	TRY_QP("no_receives", cap.max_recv_wr = 0);
	TRY_QP("no_send_sges", cap.max_send_sge = 0);
	TRY_QP("too_many_sends", cap.max_send_wr = limits.max_qp_wr + 1);
	TRY_QP("too_many_receives", cap.max_recv_wr = limits.max_qp_wr + 1);
	TRY_QP("most_send_sges", cap.max_send_sge = limits.max_sge);
	TRY_QP("too_many_send_sges", cap.max_send_sge = limits.max_sge + 1);
	TRY_QP("too_many_receive_sges", cap.max_recv_sge = limits.max_sge + 1);
	TRY_QP("inline_512", cap.max_inline_data = 512);
	TRY_QP("inline_513", cap.max_inline_data = 513);
	try_qp_ex("ex", IBV_QPT_RC, IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_READ, 0);
	try_qp_ex("ex_uc_with_read", IBV_QPT_UC, IBV_QP_EX_WITH_RDMA_READ, 0);
	try_qp_ex("ex_ud_with_write", IBV_QPT_UD, IBV_QP_EX_WITH_RDMA_WRITE, 0);
	try_qp_ex("ex_with_tso", IBV_QPT_UD, IBV_QP_EX_WITH_TSO, 0);
	try_qp_ex("ex_with_flags", IBV_QPT_UD, IBV_QP_EX_WITH_SEND, IBV_QP_CREATE_SCATTER_FCS);
}

static void bad_requests(struct end *end)
{
	struct ibv_sge list[64] = { sge_at(end->mr, 0, 1024) };
	struct ibv_send_wr wr = request_for(IBV_WR_SEND, list, (struct remote){ 0 });
	struct ibv_recv_wr wide = { .sg_list = list, .num_sge = ARRAY_SIZE(list) }, *bad;

	observe_error("too_many_receive_sges", ibv_post_recv(end->qp, &wide, &bad));
	wr.num_sge = ARRAY_SIZE(list);
	observe_error("too_many_send_sges", try_send(end->qp, &wr));
	wr.num_sge = 1;
	wr.send_flags = IBV_SEND_INLINE;
	observe_error("too_much_inline", try_send(end->qp, &wr));
}

/* The responder has no receive, so the sends stay in the queue. */
static void full_queues(void)
{
	struct ibv_send_wr list[10] = { 0 }, *bad = NULL;
	struct pair pair;
	int count = 0, error = 0;

	topic("post");
	pair_open(&pair, IBV_QPT_RC);
	bad_requests(&pair.requester);
	while (count < 1000 && !error)
		error = try_receive(pair.requester.qp, count++, sge_at(pair.requester.mr, 0, 8));
	observe("receives_that_fit", "%d", count - 1);
	observe_error("receive_queue_full", error);
	for (size_t i = 0; i < ARRAY_SIZE(list); i++) {
		list[i].opcode = IBV_WR_SEND;
		list[i].next = i + 1 < ARRAY_SIZE(list) ? &list[i + 1] : NULL;
	}
	observe_error("send_queue_full", ibv_post_send(pair.requester.qp, list, &bad));
	observe("sends_that_fit", "%td", bad ? bad - list : -1);
	pair_close(&pair);
}

static void unsignalled_slots(void)
{
	struct pair pair;
	int count = 0, error = 0;

	pair_open(&pair, IBV_QPT_RC);
	for (; count < 10 && !error; count++) {
		error = try_send(pair.requester.qp,
				 &(struct ibv_send_wr){ .opcode = IBV_WR_RDMA_WRITE });
		sleep_ms(5);
	}
	observe_error("never_signalled", error);
	pair_close(&pair);
}

void scenario_queues(void)
{
	completion_queues();
	shared_queues();
	queue_pairs();
	full_queues();
	unsignalled_slots();
}
