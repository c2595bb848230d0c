/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The QP state machine. */
#include "scenario.h"

static const char *const type_names[] = {
	[IBV_QPT_RC] = "rc", [IBV_QPT_UC] = "uc", [IBV_QPT_UD] = "ud"
};
static const char *const state_names[] = { "reset", "init", "rtr", "rts", "sqd", "sqe", "err" };

#define ATTRIBUTE(name)              \
	{                            \
#name, IBV_QP_##name \
	}
static const struct {
	const char *name;
	int bit;
} attributes[] = {
	ATTRIBUTE(EN_SQD_ASYNC_NOTIFY),
	ATTRIBUTE(ACCESS_FLAGS),
	ATTRIBUTE(PKEY_INDEX),
	ATTRIBUTE(PORT),
	ATTRIBUTE(QKEY),
	ATTRIBUTE(AV),
	ATTRIBUTE(PATH_MTU),
	ATTRIBUTE(TIMEOUT),
	ATTRIBUTE(RETRY_CNT),
	ATTRIBUTE(RNR_RETRY),
	ATTRIBUTE(RQ_PSN),
	ATTRIBUTE(MAX_QP_RD_ATOMIC),
	ATTRIBUTE(MIN_RNR_TIMER),
	ATTRIBUTE(SQ_PSN),
	ATTRIBUTE(MAX_DEST_RD_ATOMIC),
	ATTRIBUTE(CAP),
	ATTRIBUTE(DEST_QPN),
};

static struct ibv_qp *qp_in(enum ibv_qp_type type, enum ibv_qp_state state)
{
	struct ibv_qp_init_attr init = usual_init(type, nic.cq);
	struct ibv_qp *qp = MUST_GET(ibv_create_qp(nic.pd, &init));

	bring_to(qp, usual_attr(qp->qp_num), state);
	if (state == IBV_QPS_SQD)
		sleep_ms(50); /* even an empty queue takes a kernel a moment to drain */
	return qp;
}

static void try_step(const char *name, enum ibv_qp_type type, enum ibv_qp_state from,
		     struct ibv_qp_attr attr, int mask)
{
	struct ibv_qp *qp = qp_in(type, from);

	observe_error(name, ibv_modify_qp(qp, &attr, mask));
	MUST(ibv_destroy_qp(qp));
}

static struct ibv_qp_attr attr_for(enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = usual_attr(NO_SUCH_QP);

	attr.qp_state = state;
	attr.cap = usual_cap;
	return attr;
}

/* Each step with each attribute in turn left out, or added. */
static void attributes_of_steps(enum ibv_qp_type type)
{
	for (enum ibv_qp_state to = IBV_QPS_INIT; to <= IBV_QPS_RTS; to++) {
		int mask = required_mask(type, to);

		for (size_t i = 0; i < ARRAY_SIZE(attributes); i++) {
			topic("%s_to_%s_%s", type_names[type], state_names[to],
			      mask & attributes[i].bit ? "without" : "with");
			try_step(attributes[i].name, type, to - 1, attr_for(to),
				 mask ^ attributes[i].bit);
		}
	}
}

static void transitions(void)
{
	for (enum ibv_qp_state from = IBV_QPS_RESET; from <= IBV_QPS_ERR; from++) {
		if (from == IBV_QPS_SQE)
			continue;
		topic("from_%s_to", state_names[from]);
		for (enum ibv_qp_state to = IBV_QPS_RESET; to <= IBV_QPS_ERR; to++)
			try_step(state_names[to], IBV_QPT_RC, from, attr_for(to),
				 to == from + 1 ? required_mask(IBV_QPT_RC, to) : IBV_QP_STATE);
	}
}

#define TRY_VALUE(name, state, change)                                                         \
	do {                                                                                   \
		struct ibv_qp_attr attr = attr_for(state);                                     \
		attr.change;                                                                   \
		try_step(name, IBV_QPT_RC, (state)-1, attr, required_mask(IBV_QPT_RC, state)); \
	} while (0)

static void values(void)
{
	topic("modify_qp");
	TRY_VALUE("port_0", IBV_QPS_INIT, port_num = 0);
	TRY_VALUE("port_2", IBV_QPS_INIT, port_num = 2);
	TRY_VALUE("pkey_past_table", IBV_QPS_INIT, pkey_index = port_attr.pkey_tbl_len);
	TRY_VALUE("local_write_access", IBV_QPS_INIT, qp_access_flags = IBV_ACCESS_LOCAL_WRITE);
	TRY_VALUE("unknown_access", IBV_QPS_INIT, qp_access_flags = 1 << 15);
	TRY_VALUE("unknown_state", IBV_QPS_INIT, qp_state = 9);
	TRY_VALUE("mtu_0", IBV_QPS_RTR, path_mtu = 0);
	TRY_VALUE("mtu_256", IBV_QPS_RTR, path_mtu = IBV_MTU_256);
	TRY_VALUE("mtu_6", IBV_QPS_RTR, path_mtu = 6);
	TRY_VALUE("without_grh", IBV_QPS_RTR, ah_attr.is_global = 0);
	TRY_VALUE("empty_gid", IBV_QPS_RTR, ah_attr.grh.sgid_index = 20);
	TRY_VALUE("path_on_port_2", IBV_QPS_RTR, ah_attr.port_num = 2);
	TRY_VALUE("wide_psn", IBV_QPS_RTR, rq_psn = 1 << 24);
	TRY_VALUE("wide_qp_number", IBV_QPS_RTR, dest_qp_num = 1 << 24);
	TRY_VALUE("too_many_reads_in", IBV_QPS_RTR, max_dest_rd_atomic = limits.max_qp_rd_atom + 1);
	TRY_VALUE("rnr_timer_32", IBV_QPS_RTR, min_rnr_timer = 32);
	TRY_VALUE("too_many_reads_out", IBV_QPS_RTS,
		  max_rd_atomic = limits.max_qp_init_rd_atom + 1);
	TRY_VALUE("timeout_32", IBV_QPS_RTS, timeout = 32);
	TRY_VALUE("retry_count_8", IBV_QPS_RTS, retry_cnt = 8);
	TRY_VALUE("rnr_retry_8", IBV_QPS_RTS, rnr_retry = 8);
	try_step("rate_limit", IBV_QPT_RC, IBV_QPS_RTS, attr_for(IBV_QPS_RTS), IBV_QP_RATE_LIMIT);
	try_step("nothing", IBV_QPT_RC, IBV_QPS_RTS, attr_for(IBV_QPS_RTS), 0);
	try_step("wrong_current_state", IBV_QPT_RC, IBV_QPS_RTS, attr_for(IBV_QPS_RTS),
		 IBV_QP_STATE | IBV_QP_CUR_STATE);
}

static void read_back(void)
{
	struct ibv_qp *qp = qp_in(IBV_QPT_RC, IBV_QPS_RTS);
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	topic("query_qp");
	observe_error("result", ibv_query_qp(qp, &attr, IBV_QP_DEST_QPN * 2 - 1, &init));
	observe("states", "%d and %d", attr.qp_state, attr.cur_qp_state);
	observe("sequence", "send %u, receive %u", attr.sq_psn, attr.rq_psn);
	observe("retries", "timeout %u, %u times; RNR timer %u, %u times", attr.timeout,
		attr.retry_cnt, attr.min_rnr_timer, attr.rnr_retry);
	observe("reads", "%u out, %u in", attr.max_rd_atomic, attr.max_dest_rd_atomic);
	observe("path", "port %u, MTU %d, access %#x, hop limit %u", attr.port_num, attr.path_mtu,
		attr.qp_access_flags, attr.ah_attr.grh.hop_limit);
	observe_truth("peer", attr.dest_qp_num == qp->qp_num &&
				      !memcmp(&attr.ah_attr.grh.dgid, &nic.route.grh.dgid, 16));
	observe("capacity", "%u sends, %u receives", init.cap.max_send_wr, init.cap.max_recv_wr);
	observe_truth("objects", init.send_cq == nic.cq && init.qp_type == IBV_QPT_RC);
	MUST(ibv_destroy_qp(qp));
}

static void posting(enum ibv_qp_state state)
{
	struct ibv_send_wr wr = { .wr_id = 1, .opcode = IBV_WR_SEND };
	struct pair pair;
	struct end *end = &pair.requester;

	pair_create(&pair, IBV_QPT_RC);
	bring_to(end->qp, usual_attr(NO_SUCH_QP), state);
	topic("post_in_%s", state_names[state]);
	observe_error("send", try_send(end->qp, &wr));
	observe_completions("send_completions", end->cq, state == IBV_QPS_ERR);
	observe_error("receive", try_receive(end->qp, 2, sge_at(end->mr, 0, 8)));
	observe_completions("receive_completions", end->cq, 0);
	pair_close(&pair);
}

void scenario_states(void)
{
	attributes_of_steps(IBV_QPT_RC);
	attributes_of_steps(IBV_QPT_UC);
	attributes_of_steps(IBV_QPT_UD);
	transitions();
	values();
	read_back();
	for (enum ibv_qp_state state = IBV_QPS_RESET; state <= IBV_QPS_ERR; state++)
		if (state != IBV_QPS_SQE)
			posting(state);
}
