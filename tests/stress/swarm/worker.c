/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A worker calls each peer, sends a few bursts, hangs up and calls again; and it answers their
 * calls. A burst writes a pattern, reads it back, sends it, and counts itself with an atomic.
 */
#include "swarm.h"

#include <inttypes.h>
#include <sched.h>
#include <string.h>

#define MESSAGE_BITS 18
#define MAX_MESSAGE (1U << MESSAGE_BITS)
#define RECEIVES 2
#define MAX_BURSTS 8 /* on one connection */
#define GUARD_SIZE 4096
#define PSN_MASK 0xffffff

struct guarded {
	uint8_t bytes[MAX_MESSAGE];
	uint8_t guard[GUARD_SIZE];
};

/* What a caller may touch. */
struct inbox {
	uint64_t bursts;
	struct guarded written, received[RECEIVES];
};

struct outbox {
	uint64_t fetched;
	struct guarded source, read_back;
};

struct arena {
	struct inbox inboxes[WORKERS];
	struct outbox outboxes[WORKERS];
};

_Static_assert(sizeof(struct arena) <= ARENA_SIZE, "the arena holds a worker's buffers");

struct end {
	struct ibv_qp *qp; /* NULL between connections */
	struct ibv_mr *mr;
	struct nic nic;	  /* with a CQ of its own */
	uint32_t trouble; /* the peer's, when the connection was made */
};

struct caller {
	struct end end;
	uint32_t ticket;
	enum {
		DIALLING,
		IDLE,
		BUSY
	} state;
	uint64_t bursts, bursts_wanted;
	uint32_t size, seed; /* of the burst in flight */
};

static struct board *board;
static struct arena *arena;
static unsigned int self;
static uint64_t random_state;
static struct nic nic;
static struct caller callers[WORKERS];
static struct end answerers[WORKERS];

static void open_end(struct end *end, unsigned int peer, void *memory, size_t size)
{
	end->trouble = board->trouble[peer];
	end->nic = nic;
	end->nic.cq = MUST_GET(ibv_create_cq(nic.context, 8, NULL, NULL, 0));
	end->qp = nic_create_qp(&end->nic, IBV_QPT_RC);
	end->mr = nic_register(&nic, memory, size);
}

static void close_end(struct end *end)
{
	if (!end->qp)
		return;
	MUST(ibv_destroy_qp(end->qp));
	MUST(ibv_destroy_cq(end->nic.cq));
	MUST(ibv_dereg_mr(end->mr));
	end->qp = NULL;
}

static struct ibv_sge sge_of(const struct end *end, void *buffer, size_t length)
{
	return (struct ibv_sge){ (uintptr_t)buffer, length, end->mr->lkey };
}

static void check_guards(unsigned int peer)
{
	const struct inbox *in = &arena->inboxes[peer];
	const struct outbox *out = &arena->outboxes[peer];
	const struct guarded *buffers[] = { &in->written, &in->received[0], &in->received[1],
					    &out->source, &out->read_back };

	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
		REQUIRE(all_bytes_are(buffers[i]->guard, GUARD_SIZE, 0), "bytes landed in a guard");
}

static void offer_receive(unsigned int peer, uint64_t slot)
{
	struct end *end = &answerers[peer];

	post_receive(end->qp, slot,
		     sge_of(end, arena->inboxes[peer].received[slot].bytes, MAX_MESSAGE));
}

static void answer_call(unsigned int peer)
{
	struct lane *lane = &board->lanes[peer][self];
	struct end *end = &answerers[peer];
	uint64_t call = lane->call;

	if (call >> 32 == lane->answer >> 32)
		return;
	close_end(end);
	check_guards(peer);
	arena->inboxes[peer].bursts = 0;
	open_end(end, peer, &arena->inboxes[peer], sizeof(struct inbox));
	nic_connect(&nic, end->qp, (uint32_t)call, call >> 32 & PSN_MASK);
	for (uint64_t slot = 0; slot < RECEIVES; slot++)
		offer_receive(peer, slot);
	lane->rkey = end->mr->rkey;
	lane->answer = call >> 32 << 32 | end->qp->qp_num;
}

/* Whatever became of the caller, a message arrives whole or not at all. */
static void take_messages(unsigned int peer)
{
	const struct end *end = &answerers[peer];
	struct ibv_wc wc;

	while (end->qp && poll_one(end->nic.cq, &wc)) {
		require_success(&wc);
		REQUIRE(pattern_matches(arena->inboxes[peer].received[wc.wr_id].bytes, wc.byte_len,
					wc.imm_data),
			"worker %u received %u wrong bytes from %u", self, wc.byte_len, peer);
		offer_receive(peer, wc.wr_id);
	}
}

static void dial(unsigned int peer)
{
	struct caller *caller = &callers[peer];

	close_end(&caller->end);
	*caller = (struct caller){
		/* Far apart, so that a stale packet never has the PSN that a new QP expects. */
		.ticket = atomic_fetch_add(&board->last_ticket, 0x9e3779) + 0x9e3779,
		.state = DIALLING,
		.bursts_wanted = 1 + random_below(&random_state, MAX_BURSTS),
	};
	open_end(&caller->end, peer, &arena->outboxes[peer], sizeof(struct outbox));
	board->lanes[self][peer].call = (uint64_t)caller->ticket << 32 | caller->end.qp->qp_num;
}

static void start_burst(unsigned int peer)
{
	struct caller *caller = &callers[peer];
	struct outbox *out = &arena->outboxes[peer];
	struct inbox *in = &arena->inboxes[self];
	uint32_t size = 1 + random_size(&random_state, MESSAGE_BITS);
	uint32_t rkey = board->lanes[self][peer].rkey;
	struct remote written = { (uintptr_t)in->written.bytes + MAX_MESSAGE - size, rkey };
	struct ibv_sge source = sge_of(&caller->end, out->source.bytes, size);
	struct ibv_sge read_back = sge_of(&caller->end, out->read_back.bytes, size);
	struct ibv_sge fetched = sge_of(&caller->end, &out->fetched, sizeof(out->fetched));
	struct ibv_send_wr wrs[] = {
		request_for(IBV_WR_RDMA_WRITE, &source, written),
		request_for(IBV_WR_RDMA_READ, &read_back, written),
		request_for(IBV_WR_SEND_WITH_IMM, &source, written),
		request_for(IBV_WR_ATOMIC_FETCH_AND_ADD, &fetched,
			    (struct remote){ (uintptr_t)&in->bursts, rkey }),
	};

	caller->size = size;
	caller->seed = wrs[2].imm_data = (uint32_t)random_next(&random_state);
	pattern_fill(out->source.bytes, size, caller->seed);
	for (size_t i = 0; i + 1 < ARRAY_SIZE(wrs); i++) {
		wrs[i].send_flags = 0;
		wrs[i].next = &wrs[i + 1];
	}
	post_request(caller->end.qp, wrs);
	caller->state = BUSY;
}

static void check_failure(unsigned int peer, const struct ibv_wc *wc)
{
	uint32_t trouble = callers[peer].end.trouble;

	REQUIRE(trouble % 2 || trouble != board->trouble[peer],
		"worker %u to %u, which nothing had struck: %s", self, peer,
		ibv_wc_status_str(wc->status));
	REQUIRE(wc->status == IBV_WC_RETRY_EXC_ERR, "worker %u to %u, which was struck: %s", self,
		peer, ibv_wc_status_str(wc->status));
	board->failures++;
}

static void finish_burst(unsigned int peer, const struct ibv_wc *wc)
{
	struct caller *caller = &callers[peer];
	const struct outbox *out = &arena->outboxes[peer];

	if (wc->status != IBV_WC_SUCCESS) {
		check_failure(peer, wc);
		dial(peer);
		return;
	}
	REQUIRE(pattern_matches(out->read_back.bytes, caller->size, caller->seed),
		"worker %u read back %u wrong bytes from %u", self, caller->size, peer);
	REQUIRE(out->fetched == caller->bursts, "burst %" PRIu64 " was counted as %" PRIu64,
		caller->bursts, out->fetched);
	board->bursts++;
	caller->state = IDLE;
	if (++caller->bursts == caller->bursts_wanted) {
		board->lanes[self][peer].connections++;
		dial(peer);
	}
}

static void advance_call(unsigned int peer)
{
	struct caller *caller = &callers[peer];
	uint64_t answer = board->lanes[self][peer].answer;
	struct ibv_wc wc;

	if (caller->state == DIALLING && answer >> 32 == caller->ticket) {
		nic_connect(&nic, caller->end.qp, (uint32_t)answer, caller->ticket & PSN_MASK);
		caller->state = IDLE;
	}
	if (caller->state == IDLE)
		start_burst(peer);
	if (caller->state == BUSY && poll_one(caller->end.nic.cq, &wc))
		finish_burst(peer, &wc);
}

void run_worker(struct board *shared_board, unsigned int number, void *memory, uint64_t seed)
{
	board = shared_board;
	arena = memory;
	self = number;
	random_state = seed;
	nic_open(&nic, 1);
	nic.cap.max_send_wr = nic.cap.max_recv_wr = 4;
	/* A dead peer shows after two waits of 4 ms. */
	nic.timeout = 10;
	nic.retry_cnt = 1;
	for (unsigned int peer = 0; peer < WORKERS; peer++)
		if (are_peers(self, peer))
			dial(peer);
	while (!board->finished) {
		for (unsigned int peer = 0; peer < WORKERS; peer++) {
			if (!are_peers(self, peer))
				continue;
			take_messages(peer);
			answer_call(peer);
			advance_call(peer);
		}
		sched_yield();
	}
}
