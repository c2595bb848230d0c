/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The set-up that allreduce.c and erasure.c share: a few processes, each with one registered
 * buffer and an RC QP to every process, itself included. Any error ends them all with a message.
 */
#ifndef RANKS_H
#define RANKS_H

#include <infiniband/verbs_ext.h>

#define MAX_RANKS 16

struct rank {
	unsigned int number, count;
	void *buffer;
	struct ibv_context *context;
	struct ibvx_calc_caps caps;
	struct ibv_mr *mr;
	struct ibv_cq *cq;
	struct ibv_qp *qp[MAX_RANKS];
	struct directory *directory;
};

/* Runs work in that many processes, and returns a status for main(). */
int run_ranks(unsigned int count, size_t buffer_size, void (*work)(struct rank *rank));
void rank_barrier(const struct rank *rank);

/* Part of the rank's buffer. */
struct ibv_sge rank_sge(const struct rank *rank, const void *start, size_t length);

/* A signalled request on the place in the peer's buffer that place has in this rank's. */
struct ibv_send_wr rank_request(const struct rank *rank, enum ibv_wr_opcode opcode,
				struct ibv_sge *list, unsigned int count, unsigned int peer,
				const void *place);

/* Waits for the next completion. The second insists on success. */
struct ibv_wc rank_poll(const struct rank *rank);
struct ibv_wc rank_complete(const struct rank *rank);

/* error is 0 or an errno. */
void check(int error, const char *what);

#endif
