/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * stress_property SEED ROUNDS [aligned]
 *
 * Every two processes share an RC and a UC connection. In each round, every connection carries a
 * random batch one way, all at once. Both ends derive the batch from the seed and run the model,
 * and each compares its own completions, QP state and memory with the prediction. Rank 0's
 * memory is a shared file, which the device can reach in another way than private pages.
 */
#include "batch.h"
#include "rig/nic.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define PROCESSES 3
#define LINKS (2 * (PROCESSES - 1))

#define CHECK(link, condition, format, ...)                                             \
	REQUIRE(condition, "seed %" PRIu64 ", round %" PRIu64 ", %s %s: " format, seed, \
		round_number, (link)->batch.reliable ? "RC" : "UC",                     \
		(link)->role == REQUESTER ? "requester" : "responder", __VA_ARGS__)

/* What the two ends of a connection tell each other. */
struct card {
	uint32_t qpn;
	uint64_t arena;
	uint32_t rkeys[KEY_COUNT];
};

/* One end of a connection. */
struct link {
	struct ibv_qp *qp;
	uint8_t *arena;
	uint32_t lkeys[KEY_COUNT];
	const struct card *peer;
	unsigned int side; /* 0 at the lower rank */
	/* The same at both ends. */
	uint64_t random;
	uint8_t *modelled[2]; /* by side */
	struct batch batch;
	struct prediction prediction;
	/* Of this round. */
	enum role role;
	unsigned int completed;
};

static uint64_t seed, round_number, rounds;
static struct card (*cards)[PROCESSES][2]; /* by owner, peer and reliability */
static struct link links[LINKS];
static struct nic nic;
static unsigned int statuses_seen[IBV_WC_GENERAL_ERR + 1];

static void register_keys(struct link *link, struct card *card, struct ibv_pd *other_pd)
{
	for (enum key key = 0; key < KEY_COUNT; key++) {
		struct ibv_mr *mr = ibv_reg_mr(key == KEY_OTHER_PD ? other_pd : nic.pd,
					       link->arena + GUARD_SIZE, REGION_SIZE,
					       key == KEY_LOCAL_READ_ONLY ? 0 : NIC_ALL_ACCESS);

		REQUIRE(mr, "ibv_reg_mr: %m");
		link->lkeys[key] = mr->lkey;
		card->rkeys[key] = mr->rkey;
		if (key == KEY_DEREGISTERED)
			MUST(ibv_dereg_mr(mr));
	}
}

static void open_links(unsigned int rank)
{
	struct ibv_pd *other_pd = MUST_GET(ibv_alloc_pd(nic.context));

	for (unsigned int i = 0; i < LINKS; i++) {
		unsigned int peer = (rank + 1 + i / 2) % PROCESSES, reliable = i % 2;
		struct card *card = &cards[rank][peer][reliable];

		links[i] = (struct link){
			.qp = nic_create_qp(&nic, reliable ? IBV_QPT_RC : IBV_QPT_UC),
			.arena = rank ? map_private(ARENA_SIZE) :
					map_file(memfd_create("arena", 0), ARENA_SIZE),
			.peer = &cards[peer][rank][reliable],
			.side = rank > peer,
			.random = seed << 32 | (1U << rank | 1U << peer) << 1 | reliable,
			.modelled = { map_private(ARENA_SIZE), map_private(ARENA_SIZE) },
			.prediction.needs_reset = true,
		};
		card->qpn = links[i].qp->qp_num;
		card->arena = (uintptr_t)links[i].arena;
		register_keys(&links[i], card, other_pd);
	}
}

static void reset_link(struct link *link)
{
	qp_set_state(link->qp, IBV_QPS_RESET);
	nic_connect(&nic, link->qp, link->peer->qpn, 0xffffff - random_size(&link->random, 24));
	for (unsigned int side = 0; side < 2; side++)
		pattern_fill(link->modelled[side], ARENA_SIZE, random_next(&link->random));
	memcpy(link->arena, link->modelled[link->side], ARENA_SIZE);
}

static uint64_t wr_id_of(const struct link *link, unsigned int index)
{
	return (uint64_t)(link - links) << 32 | index;
}

static void fill_sges(const struct link *link, const struct list *list, struct ibv_sge *sges)
{
	for (unsigned int i = 0; i < list->count; i++) {
		const struct piece *piece = &list->pieces[i];

		sges[i] = (struct ibv_sge){ (uintptr_t)link->arena + piece->offset, piece->length,
					    link->lkeys[piece->key] };
	}
}

static void post_receives(const struct link *link)
{
	for (unsigned int i = 0; i < link->batch.receive_count; i++) {
		const struct list *list = &link->batch.receives[i];
		struct ibv_sge sges[MAX_PIECES];
		struct ibv_recv_wr *bad, wr = { wr_id_of(link, i), NULL, sges, (int)list->count };

		fill_sges(link, list, sges);
		MUST(ibv_post_recv(link->qp, &wr, &bad));
	}
}

static void prepare_round(struct link *link)
{
	uint8_t *arenas[2];
	unsigned int requester;

	if (link->prediction.needs_reset)
		reset_link(link);
	requester = random_below(&link->random, 2);
	arenas[REQUESTER] = link->modelled[requester];
	arenas[RESPONDER] = link->modelled[!requester];
	generate_batch(&link->batch, link->qp->qp_type == IBV_QPT_RC, arenas[RESPONDER],
		       &link->random);
	predict(&link->batch, arenas, &link->prediction);
	link->role = link->side == requester ? REQUESTER : RESPONDER;
	link->completed = 0;
	if (link->role == RESPONDER)
		post_receives(link);
}

struct posting {
	struct ibv_send_wr wr;
	struct ibv_sge sges[MAX_PIECES];
	uint8_t inline_data[MAX_INLINE];
};

static void build_posting(const struct link *link, unsigned int index, struct posting *posting)
{
	const struct request *request = &link->batch.requests[index];
	struct remote remote = { link->peer->arena + request->remote.offset,
				 link->peer->rkeys[request->remote.key] };
	struct ibv_send_wr *wr = &posting->wr;

	fill_sges(link, &request->local, posting->sges);
	*wr = request_for(request->opcode, posting->sges, remote);
	wr->wr_id = wr_id_of(link, index);
	wr->next = request->ends_chain ? NULL : &posting[1].wr;
	wr->num_sge = (int)request->local.count;
	wr->send_flags = request->flags;
	wr->imm_data = (uint32_t)request->value;
	if (is_atomic(request->opcode)) {
		wr->wr.atomic.swap = request->value;
		wr->wr.atomic.compare_add = request->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ?
						    request->compare :
						    request->value;
	}
	if (request->flags & IBV_SEND_INLINE) {
		uint8_t *data = posting->inline_data;

		pattern_fill(data, request->remote.length, request->value);
		for (int i = 0; i < wr->num_sge; data += posting->sges[i++].length)
			posting->sges[i] =
				(struct ibv_sge){ (uintptr_t)data, posting->sges[i].length, 0 };
	}
}

static void post_batch(const struct link *link)
{
	static struct posting postings[MAX_REQUESTS];

	for (unsigned int i = 0, first = 0; i < link->batch.request_count; i++) {
		build_posting(link, i, &postings[i]);
		if (!link->batch.requests[i].ends_chain)
			continue;
		post_request(link->qp, &postings[first].wr);
		/* All of it, inline data too, is the program's again. */
		memset(&postings[first], 0xee, (i + 1 - first) * sizeof(postings[0]));
		first = i + 1;
	}
}

static void check_success(const struct link *link, const struct ibv_wc *got,
			  const struct ibv_wc *want)
{
	unsigned int index = (unsigned int)want->wr_id;

	CHECK(link, got->opcode == want->opcode, "request %u has opcode %d, not %d", index,
	      got->opcode, want->opcode);
	if (want->opcode != IBV_WC_SEND && want->opcode != IBV_WC_RDMA_WRITE)
		CHECK(link, got->byte_len == want->byte_len, "request %u has %u bytes, not %u",
		      index, got->byte_len, want->byte_len);
	if (link->role == RESPONDER)
		CHECK(link,
		      (got->wc_flags & IBV_WC_WITH_IMM) == want->wc_flags &&
			      (!want->wc_flags || got->imm_data == want->imm_data),
		      "request %u has the wrong immediate data", index);
}

static void check_completion(const struct ibv_wc *got)
{
	struct link *link;
	const struct outcome *outcome;
	const struct ibv_wc *want;

	REQUIRE(got->wr_id >> 32 < ARRAY_SIZE(links), "unknown wr_id %#" PRIx64, got->wr_id);
	link = &links[got->wr_id >> 32];
	outcome = &link->prediction.of[link->role];
	CHECK(link, link->completed < outcome->completion_count,
	      "an extra completion, of request %u: %s", (uint32_t)got->wr_id,
	      ibv_wc_status_str(got->status));
	want = &outcome->completions[link->completed++];
	CHECK(link, (uint32_t)got->wr_id == want->wr_id && got->status == want->status,
	      "request %u ended with '%s'; expected request %u with '%s'", (uint32_t)got->wr_id,
	      ibv_wc_status_str(got->status), (uint32_t)want->wr_id,
	      ibv_wc_status_str(want->status));
	CHECK(link, got->qp_num == link->qp->qp_num, "a completion names QP %#x", got->qp_num);
	if (got->status == IBV_WC_SUCCESS)
		check_success(link, got, want);
	statuses_seen[got->status]++;
}

static bool all_completed(const struct link *link)
{
	struct ibv_wc wcs[5];
	int count;

	while ((count = ibv_poll_cq(nic.cq, ARRAY_SIZE(wcs), wcs)) > 0)
		for (int i = 0; i < count; i++)
			check_completion(&wcs[i]);
	REQUIRE(!count, "ibv_poll_cq returned %d", count);
	return link->completed == link->prediction.of[link->role].completion_count;
}

static void await_completions(const struct link *link)
{
	for (struct patience patience = { 0 }; !all_completed(link);)
		CHECK(link, keep_waiting(&patience), "only %u completions came", link->completed);
}

static void check_state(const struct link *link)
{
	bool failed = link->prediction.of[link->role].qp_failed;
	/* After a local error, an unreliable QP stops only its send queue. */
	enum ibv_qp_state failed_state = link->batch.reliable ? IBV_QPS_ERR : IBV_QPS_SQE;
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	MUST(ibv_query_qp(link->qp, &attr, IBV_QP_STATE, &init));
	CHECK(link, attr.qp_state == (failed ? failed_state : IBV_QPS_RTS), "the QP's state is %d",
	      attr.qp_state);
}

static void check_memory(const struct link *link)
{
	const struct outcome *outcome = &link->prediction.of[link->role];
	uint8_t *want = link->modelled[link->side];

	for (unsigned int i = 0; i < outcome->undefined_count; i++) {
		struct piece piece = outcome->undefined[i];

		memcpy(want + piece.offset, link->arena + piece.offset, piece.length);
	}
	if (!memcmp(link->arena, want, ARENA_SIZE))
		return;
	for (size_t at = 0; at < ARENA_SIZE; at++)
		CHECK(link, link->arena[at] == want[at], "byte %zu of the arena is %#x, not %#x",
		      at, link->arena[at], want[at]);
}

static void run_round(const struct crew *crew)
{
	for (unsigned int i = 0; i < LINKS; i++)
		prepare_round(&links[i]);
	crew_barrier(crew);
	for (unsigned int i = 0; i < LINKS; i++)
		if (links[i].role == REQUESTER)
			post_batch(&links[i]);
	for (unsigned int i = 0; i < LINKS; i++)
		if (links[i].role == REQUESTER)
			await_completions(&links[i]);
	crew_barrier(crew);
	for (unsigned int i = 0; i < LINKS; i++) {
		if (links[i].prediction.needs_reset) {
			check_state(&links[i]);
			qp_set_state(links[i].qp, IBV_QPS_ERR);
		}
		await_completions(&links[i]);
		check_memory(&links[i]);
	}
}

static void run_member(const struct crew *crew)
{
	nic_open(&nic, LINKS * MAX_REQUESTS);
	nic.cap = (struct ibv_qp_cap){ MAX_REQUESTS, MAX_REQUESTS, MAX_PIECES, MAX_PIECES,
				       MAX_INLINE };
	nic.rnr_retry = 1;
	open_links(crew->rank);
	crew_barrier(crew);
	for (round_number = 0; round_number < rounds; round_number++)
		run_round(crew);
	crew_barrier(crew);
	for (size_t status = 0; status < ARRAY_SIZE(statuses_seen); status++)
		if (statuses_seen[status])
			printf("%u %s\n", statuses_seen[status], ibv_wc_status_str(status));
}

int main(int argc, char **argv)
{
	keep_atomics_aligned = argc == 4 && !strcmp(argv[3], "aligned");
	REQUIRE(argc == 3 || keep_atomics_aligned, "usage: %s SEED ROUNDS [aligned]", argv[0]);
	seed = parse_number(argv[1]);
	rounds = parse_number(argv[2]);
	cards = map_shared(PROCESSES * sizeof(*cards));
	crew_run(PROCESSES, 0, run_member);
	return 0;
}
