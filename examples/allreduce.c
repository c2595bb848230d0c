/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * softhca run allreduce [PROCESSES]
 *
 * Every process has a vector of floats, and ends with the sum of them all. Each owns one slice of
 * the sum. The others write their part of that slice to it, and it has its device add the parts up
 * on their way to everyone. The parts are added in rank order, so all get the very same bits.
 */
#include "ranks.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#define SLICE 16384 /* floats */

struct buffer {
	float input[MAX_RANKS][SLICE]; /* by owner */
	float parts[MAX_RANKS][SLICE]; /* of this rank's slice, by sender */
	float sum[MAX_RANKS][SLICE];   /* by owner */
};

/* The immediate data that announces a write. */
enum news {
	PART,
	SUM,
	NEWS_KINDS
};

static float input_of(unsigned int rank, unsigned int index)
{
	return (float)(index % 1000) / (float)(rank + 3);
}

static void expect_news(const struct rank *rank)
{
	struct ibv_recv_wr *bad, wr = { 0 };

	for (unsigned int peer = 0; peer < rank->count; peer++)
		for (int kind = 0; kind < NEWS_KINDS; kind++)
			check(ibv_post_recv(rank->qp[peer], &wr, &bad), "posting a receive");
}

/* One peer's sum may come before another's part. */
static void await_news(const struct rank *rank, enum news kind)
{
	static unsigned int heard[NEWS_KINDS];

	while (heard[kind] < rank->count) {
		struct ibv_wc wc = rank_complete(rank);

		if (wc.opcode == IBV_WC_RECV_RDMA_WITH_IMM)
			heard[be32toh(wc.imm_data)]++;
	}
}

static void scatter_parts(const struct rank *rank, struct buffer *buffer)
{
	for (unsigned int owner = 0; owner < rank->count; owner++) {
		struct ibv_sge part = rank_sge(rank, buffer->input[owner], sizeof(float[SLICE]));
		struct ibv_send_wr *bad, wr = rank_request(rank, IBV_WR_RDMA_WRITE_WITH_IMM, &part,
							   1, owner, buffer->parts[rank->number]);

		wr.imm_data = htobe32(PART);
		check(ibv_post_send(rank->qp[owner], &wr, &bad), "posting a write");
	}
}

static void broadcast_sum(const struct rank *rank, struct buffer *buffer)
{
	struct ibv_sge parts[MAX_RANKS];

	for (unsigned int sender = 0; sender < rank->count; sender++)
		parts[sender] = rank_sge(rank, buffer->parts[sender], sizeof(float[SLICE]));
	for (unsigned int peer = 0; peer < rank->count; peer++) {
		struct ibv_send_wr wr = rank_request(rank, IBV_WR_RDMA_WRITE_WITH_IMM, parts,
						     rank->count, peer, buffer->sum[rank->number]);

		wr.imm_data = htobe32(SUM);
		check(ibvx_post_calc(rank->qp[peer], &wr, IBVX_CALC_ADD, IBVX_CALC_FLOAT32),
		      "posting the addition");
	}
}

static void verify(const struct rank *rank, const struct buffer *buffer)
{
	for (unsigned int i = 0; i < rank->count * SLICE; i++) {
		float expected = 0, got = buffer->sum[i / SLICE][i % SLICE];

		for (unsigned int sender = 0; sender < rank->count; sender++)
			expected += input_of(sender, i);
		if (got != expected)
			errx(1, "rank %u: element %u is %a, not %a", rank->number, i, got,
			     expected);
	}
	printf("rank %u has the exact sum of %u vectors\n", rank->number, rank->count);
}

static void allreduce(struct rank *rank)
{
	struct buffer *buffer = rank->buffer;

	for (unsigned int i = 0; i < rank->count * SLICE; i++)
		buffer->input[i / SLICE][i % SLICE] = input_of(rank->number, i);
	expect_news(rank);
	scatter_parts(rank, buffer);
	await_news(rank, PART);
	broadcast_sum(rank, buffer);
	await_news(rank, SUM);
	verify(rank, buffer);
}

int main(int argc, char **argv)
{
	char *end = "";
	unsigned long count = argc > 1 ? strtoul(argv[1], &end, 10) : 4;

	if (argc > 2 || *end || count < 1 || count > MAX_RANKS)
		errx(2, "give the number of processes, from 1 to %d", MAX_RANKS);
	return run_ranks(count, sizeof(struct buffer), allreduce);
}
