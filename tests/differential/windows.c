/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Memory windows on the responder's buffer, and invalidation. */
#include "scenario.h"

#define WINDOW_OFFSET 4096
#define WINDOW_SIZE 256

struct windowed {
	struct pair pair;
	struct ibv_mw *mw;
	uint32_t rkey;
};

static void bind_window(struct windowed *w, enum ibv_mw_type type, uint64_t length)
{
	struct end *owner = &w->pair.responder;
	struct ibv_mw_bind bind = { .wr_id = 3, .send_flags = IBV_SEND_SIGNALED };
	struct ibv_send_wr wr = { .wr_id = 3,
				  .opcode = IBV_WR_BIND_MW,
				  .send_flags = IBV_SEND_SIGNALED };

	pair_open(&w->pair, IBV_QPT_RC);
	w->mw = MUST_GET(ibv_alloc_mw(nic.pd, type));
	w->rkey = ibv_inc_rkey(w->mw->rkey);
	bind.bind_info =
		(struct ibv_mw_bind_info){ owner->mr, (uintptr_t)owner->mr->addr + WINDOW_OFFSET,
					   length, IBV_ACCESS_REMOTE_WRITE };
	wr.bind_mw.mw = w->mw;
	wr.bind_mw.rkey = w->rkey;
	wr.bind_mw.bind_info = bind.bind_info;
	observe_error("bind", type == IBV_MW_TYPE_1 ? ibv_bind_mw(owner->qp, w->mw, &bind) :
						      try_send(owner->qp, &wr));
	observe_completions("bound", owner->cq, 1);
}

static void request(struct windowed *w, struct end *end, enum ibv_wr_opcode opcode, size_t offset)
{
	struct ibv_sge local = sge_at(end->mr, 0, 16);
	struct remote remote = remote_at(w->pair.responder.mr, WINDOW_OFFSET + offset);
	struct ibv_send_wr wr;

	remote.rkey = w->rkey;
	wr = request_for(opcode, &local, remote);
	wr.wr_id = 1;
	wr.invalidate_rkey = w->rkey;
	wr.num_sge = opcode != IBV_WR_LOCAL_INV;
	MUST(try_send(end->qp, &wr));
}

static void access_and_finish(struct windowed *w, enum ibv_wr_opcode opcode, size_t offset)
{
	request(w, &w->pair.requester, opcode, offset);
	observe_completions("access", w->pair.requester.cq, 1);
	observe_error("dealloc", ibv_dealloc_mw(w->mw));
	observe_outcome(&w->pair, 0, 0);
}

static void of_type(enum ibv_mw_type type)
{
	struct windowed w;

	topic("window_%d_write", type);
	bind_window(&w, type, WINDOW_SIZE);
	observe_error("dereg_its_region", ibv_dereg_mr(w.pair.responder.mr));
	access_and_finish(&w, IBV_WR_RDMA_WRITE, 8);

	topic("window_%d_write_past_end", type);
	bind_window(&w, type, WINDOW_SIZE);
	access_and_finish(&w, IBV_WR_RDMA_WRITE, WINDOW_SIZE - 8);

	topic("window_%d_past_region", type);
	bind_window(&w, type, BUFFER_SIZE);
	observe_error("dealloc", ibv_dealloc_mw(w.mw));
	observe_outcome(&w.pair, 0, 0);

	topic("window_%d_local_invalidate", type);
	bind_window(&w, type, WINDOW_SIZE);
	request(&w, &w.pair.responder, IBV_WR_LOCAL_INV, 0);
	observe_completions("invalidation", w.pair.responder.cq, 1);
	observe_error("dealloc", ibv_dealloc_mw(w.mw));
	observe_outcome(&w.pair, 0, 0);
}

static void remote_invalidation(void)
{
	struct windowed w;

	topic("window_2_send_with_invalidate");
	bind_window(&w, IBV_MW_TYPE_2, WINDOW_SIZE);
	MUST(try_receive(w.pair.responder.qp, 2, sge_at(w.pair.responder.mr, 0, 64)));
	request(&w, &w.pair.requester, IBV_WR_SEND_WITH_INV, 0);
	observe_completions("sent", w.pair.requester.cq, 1);
	observe_completions("received", w.pair.responder.cq, 1);
	access_and_finish(&w, IBV_WR_RDMA_WRITE, 0);
}

void scenario_windows(void)
{
	topic("alloc_mw");
	TRY("unknown_type", ibv_alloc_mw(nic.pd, 3), ibv_dealloc_mw);
	of_type(IBV_MW_TYPE_1);
	of_type(IBV_MW_TYPE_2);
	remote_invalidation();
}
