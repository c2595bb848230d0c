/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * stress_all_to_all PROCESSES QPS ROUNDS
 *
 * Each process has QPS connected RC QPs, spread over all processes, itself included. In each round
 * every QP writes to its peer and then tells it so with a SEND. Nothing but those messages keeps
 * the processes in step, and they poll without ever yielding, as MPI ranks do.
 */
#include "rig/nic.h"

/* What a QP sends and gets in one round. */
struct slot {
	uint64_t outgoing[8];
	uint64_t written[8];
	uint64_t received[8];
};

struct card {
	uint32_t qpn;
	struct remote slots;
};

static unsigned int qp_count, rounds;
static struct card *cards; /* qp_count for each rank */
static struct ibv_qp **qps;
static struct ibv_mr *slots_mr;

static size_t card_index(unsigned int rank, unsigned int qp)
{
	return (size_t)rank * qp_count + qp;
}

/* QP k of rank r is connected to QP (k - k % size + r) of rank (k % size). */
static size_t peer_index(const struct crew *crew, unsigned int qp)
{
	return card_index(qp % crew->size, qp - qp % crew->size + crew->rank);
}

static size_t slot_offset(unsigned int qp, unsigned int round)
{
	return ((size_t)qp * rounds + round) * sizeof(struct slot);
}

static void connect_all(const struct crew *crew, const struct nic *nic)
{
	for (unsigned int qp = 0; qp < qp_count; qp++) {
		qps[qp] = nic_create_qp(nic, IBV_QPT_RC);
		cards[card_index(crew->rank, qp)] =
			(struct card){ qps[qp]->qp_num, remote_at(slots_mr, slot_offset(qp, 0)) };
	}
	crew_barrier(crew);
	for (unsigned int qp = 0; qp < qp_count; qp++)
		nic_connect(nic, qps[qp], cards[peer_index(crew, qp)].qpn, 0);
	crew_barrier(crew);
}

static void start_round(const struct crew *crew, unsigned int qp, unsigned int round)
{
	size_t offset = slot_offset(qp, round);
	struct slot *slot = (struct slot *)((char *)slots_mr->addr + offset);
	struct ibv_sge outgoing = sge_at(slots_mr, offset, sizeof(slot->outgoing));
	struct remote remote = cards[peer_index(crew, qp)].slots;
	struct ibv_send_wr write, send;

	post_receive(
		qps[qp], qp,
		sge_at(slots_mr, offset + offsetof(struct slot, received), sizeof(slot->received)));
	pattern_fill(slot->outgoing, sizeof(slot->outgoing),
		     card_index(crew->rank, qp) * rounds + round);
	remote.addr += slot_offset(0, round) + offsetof(struct slot, written);
	write = request_for(IBV_WR_RDMA_WRITE, &outgoing, remote);
	send = request_for(IBV_WR_SEND, &outgoing, remote);
	write.send_flags = 0;
	write.next = &send;
	post_request(qps[qp], &write);
}

static void finish_round(const struct crew *crew, struct ibv_cq *cq, unsigned int round)
{
	for (unsigned int completed = 0; completed < 2 * qp_count;) {
		const struct slot *slot;
		struct ibv_wc wc;
		uint64_t seed;

		if (!poll_one(cq, &wc))
			continue;
		require_success(&wc);
		completed++;
		if (wc.opcode != IBV_WC_RECV)
			continue;
		slot = (struct slot *)((char *)slots_mr->addr + slot_offset(wc.wr_id, round));
		seed = peer_index(crew, wc.wr_id) * rounds + round;
		REQUIRE(pattern_matches(slot->written, sizeof(slot->written), seed) &&
				pattern_matches(slot->received, sizeof(slot->received), seed),
			"QP %#x got wrong bytes in round %u", wc.qp_num, round);
	}
}

static void run_member(const struct crew *crew)
{
	struct nic nic;

	nic_open(&nic, (int)(2 * qp_count));
	nic.cap.max_send_wr = 2;
	nic.cap.max_recv_wr = 1;
	slots_mr = nic_allocate(&nic, slot_offset(qp_count, 0));
	qps = map_private(qp_count * sizeof(void *));
	connect_all(crew, &nic);
	for (unsigned int round = 0; round < rounds; round++) {
		for (unsigned int qp = 0; qp < qp_count; qp++)
			start_round(crew, qp, round);
		finish_round(crew, nic.cq, round);
	}
	crew_barrier(crew);
}

int main(int argc, char **argv)
{
	unsigned int processes;

	REQUIRE(argc == 4, "usage: %s PROCESSES QPS ROUNDS", argv[0]);
	processes = parse_number(argv[1]);
	qp_count = parse_number(argv[2]);
	rounds = parse_number(argv[3]);
	REQUIRE(processes && qp_count % processes == 0, "QPS must be a multiple of PROCESSES");
	cards = map_shared(card_index(processes, 0) * sizeof(*cards));
	crew_run(processes, 0, run_member);
	return 0;
}
