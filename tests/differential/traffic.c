/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One request on a connected pair, sound or with one flaw, and all that comes of it. */
#include "scenario.h"

#include <arpa/inet.h>

enum flaw {
	SOUND,
	INLINE,
	SCATTERED,
	UNSIGNALLED,
	BAD_LKEY,
	PAST_LOCAL_END,
	LOCAL_READ_ONLY,
	LOCAL_OTHER_PD,
	BAD_RKEY,
	PAST_REMOTE_END,
	MISALIGNED,
	REMOTE_NO_ACCESS,
	REMOTE_OTHER_PD,
	REMOTE_DEREGISTERED,
	QP_NO_ACCESS,
	NO_RECEIVE,
	SHORT_RECEIVE,
	BAD_RECEIVE_LKEY,
	WRONG_QP,
	WRONG_PSN,
	PEER_IN_INIT,
};

struct attempt {
	const char *name;
	enum ibv_qp_type type;
	enum ibv_wr_opcode opcode;
	uint32_t length;
	enum flaw flaw;
};

#define RC(name, opcode, length, flaw)                                \
	{                                                             \
		"rc_" name, IBV_QPT_RC, IBV_WR_##opcode, length, flaw \
	}
#define UC(name, opcode, length, flaw)                                \
	{                                                             \
		"uc_" name, IBV_QPT_UC, IBV_WR_##opcode, length, flaw \
	}

static const struct attempt attempts[] = {
	RC("send", SEND, 40, SOUND),
	RC("send_empty", SEND, 0, SOUND),
	RC("send_packets", SEND, 5000, SOUND),
	RC("send_inline", SEND, 64, INLINE),
	RC("send_scattered", SEND, 3000, SCATTERED),
	RC("send_unsignalled", SEND, 40, UNSIGNALLED),
	RC("send_imm", SEND_WITH_IMM, 40, SOUND),
	RC("write", RDMA_WRITE, 5000, SOUND),
	RC("write_imm", RDMA_WRITE_WITH_IMM, 100, SOUND),
	RC("write_empty_bad_rkey", RDMA_WRITE, 0, BAD_RKEY),
	RC("read", RDMA_READ, 5000, SOUND),
	RC("read_scattered", RDMA_READ, 3000, SCATTERED),
	RC("read_empty_bad_rkey", RDMA_READ, 0, BAD_RKEY),
	RC("fetch_add", ATOMIC_FETCH_AND_ADD, 8, SOUND),
	RC("compare_swap", ATOMIC_CMP_AND_SWP, 8, SOUND),
	RC("send_bad_lkey", SEND, 40, BAD_LKEY),
	RC("send_past_local_end", SEND, 40, PAST_LOCAL_END),
	RC("send_other_pd", SEND, 40, LOCAL_OTHER_PD),
	RC("send_no_receive", SEND, 40, NO_RECEIVE),
	RC("send_short_receive", SEND, 40, SHORT_RECEIVE),
	RC("send_bad_receive_lkey", SEND, 40, BAD_RECEIVE_LKEY),
	RC("send_wrong_qp", SEND, 40, WRONG_QP),
	RC("send_wrong_psn", SEND, 40, WRONG_PSN),
	RC("send_peer_in_init", SEND, 40, PEER_IN_INIT),
	RC("write_bad_rkey", RDMA_WRITE, 40, BAD_RKEY),
	RC("write_past_remote_end", RDMA_WRITE, 40, PAST_REMOTE_END),
	RC("write_no_access", RDMA_WRITE, 40, REMOTE_NO_ACCESS),
	RC("write_other_pd", RDMA_WRITE, 40, REMOTE_OTHER_PD),
	RC("write_deregistered", RDMA_WRITE, 40, REMOTE_DEREGISTERED),
	RC("write_qp_no_access", RDMA_WRITE, 40, QP_NO_ACCESS),
	RC("write_imm_no_receive", RDMA_WRITE_WITH_IMM, 40, NO_RECEIVE),
	RC("read_bad_rkey", RDMA_READ, 40, BAD_RKEY),
	RC("read_no_access", RDMA_READ, 40, REMOTE_NO_ACCESS),
	RC("read_into_read_only", RDMA_READ, 40, LOCAL_READ_ONLY),
	RC("fetch_add_misaligned", ATOMIC_FETCH_AND_ADD, 8, MISALIGNED),
	RC("fetch_add_no_access", ATOMIC_FETCH_AND_ADD, 8, REMOTE_NO_ACCESS),
	UC("send", SEND, 5000, SOUND),
	UC("write_imm", RDMA_WRITE_WITH_IMM, 100, SOUND),
	UC("send_no_receive", SEND, 40, NO_RECEIVE),
	UC("send_wrong_qp", SEND, 40, WRONG_QP),
	UC("send_bad_lkey", SEND, 40, BAD_LKEY),
	UC("write_bad_rkey", RDMA_WRITE, 40, BAD_RKEY),
};

struct trial {
	struct pair pair;
	struct ibv_send_wr wr;
	struct ibv_sge local[3], receive;
	struct remote remote;
	struct ibv_pd *other_pd;
	struct ibv_mr *other_mr;
};

static void connect_with_flaw(struct pair *pair, enum flaw flaw)
{
	struct ibv_qp_attr requester = usual_attr(pair->responder.qp->qp_num);
	struct ibv_qp_attr responder = usual_attr(pair->requester.qp->qp_num);

	if (flaw == WRONG_QP || flaw == WRONG_PSN || flaw == PEER_IN_INIT) {
		requester.timeout = 10;
		requester.retry_cnt = 1;
	}
	if (flaw == WRONG_QP)
		requester.dest_qp_num = NO_SUCH_QP;
	if (flaw == WRONG_PSN)
		requester.sq_psn += 50;
	if (flaw == NO_RECEIVE)
		requester.rnr_retry = 1;
	if (flaw == QP_NO_ACCESS)
		responder.qp_access_flags = 0;
	bring_to(pair->requester.qp, requester, IBV_QPS_RTS);
	bring_to(pair->responder.qp, responder, flaw == PEER_IN_INIT ? IBV_QPS_INIT : IBV_QPS_RTS);
}

static struct ibv_mr *register_again(struct trial *trial, const struct end *end, bool other_pd,
				     unsigned int access)
{
	struct ibv_pd *pd = other_pd ? trial->other_pd : nic.pd;

	trial->other_mr = MUST_GET(ibv_reg_mr(pd, end->mr->addr, BUFFER_SIZE, access));
	return trial->other_mr;
}

static void spoil_memory(struct trial *trial, enum flaw flaw)
{
	const struct end *near = &trial->pair.requester, *far = &trial->pair.responder;

	switch (flaw) {
	case BAD_LKEY:
		trial->local[0].lkey ^= 0x80;
		break;
	case PAST_LOCAL_END:
		trial->local[0].addr += BUFFER_SIZE - trial->local[0].length + 1;
		break;
	case LOCAL_READ_ONLY:
	case LOCAL_OTHER_PD:
		trial->local[0].lkey = register_again(trial, near, flaw == LOCAL_OTHER_PD, 0)->lkey;
		break;
	case BAD_RKEY:
		trial->remote.rkey ^= 0x80;
		break;
	case PAST_REMOTE_END:
		trial->remote.addr += BUFFER_SIZE - trial->local[0].length + 1;
		break;
	case MISALIGNED:
		trial->remote.addr += 4;
		break;
	case REMOTE_NO_ACCESS:
		trial->remote.rkey =
			register_again(trial, far, false, IBV_ACCESS_LOCAL_WRITE)->rkey;
		break;
	case REMOTE_OTHER_PD:
		trial->remote.rkey = register_again(trial, far, true, NIC_ALL_ACCESS)->rkey;
		break;
	case REMOTE_DEREGISTERED:
		trial->remote.rkey = register_again(trial, far, false, NIC_ALL_ACCESS)->rkey;
		MUST(ibv_dereg_mr(trial->other_mr));
		trial->other_mr = NULL;
		break;
	case SHORT_RECEIVE:
		trial->receive.length = trial->local[0].length - 1;
		break;
	case BAD_RECEIVE_LKEY:
		trial->receive.lkey ^= 0x80;
		break;
	default:
		break;
	}
}

static void build_request(struct trial *trial, const struct attempt *attempt)
{
	struct ibv_send_wr *wr = &trial->wr;

	*wr = request_for(attempt->opcode, trial->local, trial->remote);
	wr->wr_id = 1;
	wr->imm_data = htonl(77);
	wr->num_sge = attempt->length > 0;
	if (attempt->opcode == IBV_WR_ATOMIC_CMP_AND_SWP) {
		wr->wr.atomic.compare_add = 0;
		wr->wr.atomic.swap = 0x1122334455667788;
	}
	if (attempt->flaw == INLINE)
		wr->send_flags |= IBV_SEND_INLINE;
	if (attempt->flaw == UNSIGNALLED)
		wr->send_flags = 0;
	if (attempt->flaw == SCATTERED) {
		trial->local[1] = sge_at(trial->pair.requester.mr, 9001, 1);
		trial->local[2] = sge_at(trial->pair.requester.mr, 4099, 1500);
		wr->num_sge = 3;
	}
}

static void run(const struct attempt *attempt, struct ibv_pd *other_pd)
{
	bool needs_receive = attempt->opcode >= IBV_WR_RDMA_WRITE_WITH_IMM &&
			     attempt->opcode <= IBV_WR_SEND_WITH_IMM;
	struct trial trial = { .other_pd = other_pd };
	struct pair *pair = &trial.pair;
	int error;

	topic("%s", attempt->name);
	pair_create(pair, attempt->type);
	connect_with_flaw(pair, attempt->flaw);
	trial.local[0] = sge_at(pair->requester.mr, 0, attempt->length);
	trial.receive = sge_at(pair->responder.mr, 0, BUFFER_SIZE);
	trial.remote = remote_at(pair->responder.mr, 0);
	spoil_memory(&trial, attempt->flaw);
	build_request(&trial, attempt);
	if (needs_receive && attempt->flaw != NO_RECEIVE)
		MUST(try_receive(pair->responder.qp, 2, trial.receive));
	error = observe_error("post", try_send(pair->requester.qp, &trial.wr));
	observe_outcome(pair, !error && attempt->flaw != UNSIGNALLED,
			needs_receive && attempt->flaw <= UNSIGNALLED);
	if (trial.other_mr)
		MUST(ibv_dereg_mr(trial.other_mr));
}

static void flush_order(void)
{
	struct pair pair;

	topic("flush_after_error");
	pair_open(&pair, IBV_QPT_RC);
	for (int i = 1; i <= 4; i++) {
		struct ibv_sge local = sge_at(pair.requester.mr, 0, 8);
		struct remote remote = remote_at(pair.responder.mr, 8 * i);
		struct ibv_send_wr wr;

		remote.rkey ^= i == 2 ? 0x80 : 0;
		wr = request_for(IBV_WR_RDMA_WRITE, &local, remote);
		wr.wr_id = i;
		MUST(try_send(pair.requester.qp, &wr));
	}
	observe_outcome(&pair, 4, 0);

	topic("flush_receives");
	pair_open(&pair, IBV_QPT_RC);
	for (int i = 1; i <= 3; i++)
		MUST(try_receive(pair.responder.qp, i, sge_at(pair.responder.mr, 0, 8)));
	qp_set_state(pair.responder.qp, IBV_QPS_ERR);
	observe_outcome(&pair, 0, 3);
}

static void late_receive_and_reuse(void)
{
	struct ibv_send_wr wr = { .wr_id = 1,
				  .opcode = IBV_WR_SEND,
				  .send_flags = IBV_SEND_SIGNALED };
	struct pair pair;

	topic("reuse_after_reset");
	pair_open(&pair, IBV_QPT_RC);
	MUST(try_receive(pair.responder.qp, 9, sge_at(pair.responder.mr, 0, 8)));
	qp_set_state(pair.requester.qp, IBV_QPS_RESET);
	qp_set_state(pair.responder.qp, IBV_QPS_RESET);
	pair_connect(&pair);
	MUST(try_send(pair.requester.qp, &wr));
	observe_completions("before_receive", pair.requester.cq, 0);
	MUST(try_receive(pair.responder.qp, 2, sge_at(pair.responder.mr, 0, 8)));
	observe_outcome(&pair, 1, 1);
}

static void receive_flags(void)
{
	struct pair pair;

	topic("rc_receive");
	pair_open(&pair, IBV_QPT_RC);
	MUST(try_receive(pair.responder.qp, 2, sge_at(pair.responder.mr, 0, 8)));
	MUST(try_send(pair.requester.qp, &(struct ibv_send_wr){ .opcode = IBV_WR_SEND }));
	observe("flags", "%#x", await_success(pair.responder.cq).wc_flags);
	pair_close(&pair);
}

void scenario_traffic(void)
{
	struct ibv_pd *other_pd = MUST_GET(ibv_alloc_pd(nic.context));

	for (size_t i = 0; i < ARRAY_SIZE(attempts); i++)
		run(&attempts[i], other_pd);
	MUST(ibv_dealloc_pd(other_pd));
	receive_flags();
	flush_order();
	late_receive_and_reuse();
}
