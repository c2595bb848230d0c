/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * softhca run erasure [STORE...]
 *
 * A client writes an object to six stores, as four shards of data and two of parity that its
 * device computes on the way. The stores named (by default 1 and 2) then fail. The client reads
 * what is left, and has its device rebuild the object from any four shards.
 */
#include "ranks.h"

#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define DATA_SHARDS 4
#define STORES 6
#define CLIENT STORES /* its rank */
#define SHARD 65536

struct buffer {
	uint8_t stored[SHARD]; /* all that a store uses */
	uint8_t object[DATA_SHARDS][SHARD];
	uint8_t fetched[DATA_SHARDS][SHARD];
	uint8_t rebuilt[DATA_SHARDS][SHARD];
};

/*
 * Row s makes store s's shard from the data shards. Below the identity is a Cauchy matrix, with
 * 1 / (s xor column) in GF(2^8), so any four rows can be inverted.
 */
static const uint8_t code[STORES][DATA_SHARDS] = {
	{ 1, 0, 0, 0 },
	{ 0, 1, 0, 0 },
	{ 0, 0, 1, 0 },
	{ 0, 0, 0, 1 },
	{ 0x47, 0xa7, 0x7a, 0xba },
	{ 0xa7, 0x47, 0xba, 0x7a },
};

static bool fails[STORES];

static uint8_t gf_times(uint8_t a, uint8_t b)
{
	uint8_t product = 0;

	for (int bit = 7; bit >= 0; bit--)
		product = (product << 1) ^ (product >> 7) * 0x1d ^ (b >> bit & 1) * a;
	return product;
}

/* divisor is not 0. */
static uint8_t gf_over(uint8_t dividend, uint8_t divisor)
{
	uint8_t quotient = 0;

	while (gf_times(quotient, divisor) != dividend)
		quotient++;
	return quotient;
}

static void add_row(uint8_t *to, const uint8_t *row, uint8_t factor)
{
	for (int i = 0; i < 2 * DATA_SHARDS; i++)
		to[i] ^= gf_times(row[i], factor);
}

/* Gauss-Jordan elimination on those stores' rows of the code, with the identity beside them. */
static void invert(const unsigned int *stores, uint8_t inverse[DATA_SHARDS][DATA_SHARDS])
{
	uint8_t m[DATA_SHARDS][2 * DATA_SHARDS] = { 0 };

	for (int row = 0; row < DATA_SHARDS; row++) {
		memcpy(m[row], code[stores[row]], DATA_SHARDS);
		m[row][DATA_SHARDS + row] = 1;
	}
	for (int pivot = 0; pivot < DATA_SHARDS; pivot++) {
		for (int row = pivot + 1; row < DATA_SHARDS && !m[pivot][pivot]; row++)
			add_row(m[pivot], m[row], 1);
		for (int row = 0; row < DATA_SHARDS; row++)
			if (row != pivot)
				add_row(m[row], m[pivot], gf_over(m[row][pivot], m[pivot][pivot]));
	}
	for (int row = 0; row < DATA_SHARDS; row++)
		for (int i = 0; i < DATA_SHARDS; i++)
			inverse[row][i] = gf_over(m[row][DATA_SHARDS + i], m[row][row]);
}

/* Writes the matrix times the shards to a place in the peer's buffer. */
static void write_product(const struct rank *rank, const uint8_t *matrix, unsigned int rows,
			  uint8_t shards[DATA_SHARDS][SHARD], unsigned int peer, const void *place)
{
	struct ibv_sge list[DATA_SHARDS];
	struct ibv_send_wr wr =
		rank_request(rank, IBV_WR_RDMA_WRITE, list, DATA_SHARDS, peer, place);

	for (int i = 0; i < DATA_SHARDS; i++)
		list[i] = rank_sge(rank, shards[i], SHARD);
	check(ibvx_post_calc_matrix(rank->qp[peer], &wr, matrix, rows), "posting the matrix");
	rank_complete(rank);
}

static void store_object(const struct rank *rank, struct buffer *buffer)
{
	for (uint32_t i = 0; i < sizeof(buffer->object); i++)
		buffer->object[i / SHARD][i % SHARD] = i * 2654435761U >> 24;
	for (unsigned int store = 0; store < STORES; store++)
		write_product(rank, code[store], 1, buffer->object, store, buffer->stored);
	printf("wrote %zu bytes to %d stores\n", sizeof(buffer->object), STORES);
}

static bool fetch_shard(const struct rank *rank, struct buffer *buffer, unsigned int store,
			unsigned int slot)
{
	struct ibv_sge shard = rank_sge(rank, buffer->fetched[slot], SHARD);
	struct ibv_send_wr *bad,
		wr = rank_request(rank, IBV_WR_RDMA_READ, &shard, 1, store, buffer->stored);
	enum ibv_wc_status status;

	check(ibv_post_send(rank->qp[store], &wr, &bad), "posting a read");
	status = rank_poll(rank).status;
	printf("store %u: %s\n", store, ibv_wc_status_str(status));
	return status == IBV_WC_SUCCESS;
}

static void recover_object(const struct rank *rank, struct buffer *buffer)
{
	uint8_t inverse[DATA_SHARDS][DATA_SHARDS];
	unsigned int stores[DATA_SHARDS], found = 0;

	for (unsigned int store = 0; store < STORES && found < DATA_SHARDS; store++)
		if (fetch_shard(rank, buffer, store, found))
			stores[found++] = store;
	if (found < DATA_SHARDS)
		errx(1, "the object is lost: %u shards are left, and it takes %d", found,
		     DATA_SHARDS);
	invert(stores, inverse);
	/* A write to itself is how a process calculates into its own memory. */
	write_product(rank, (const uint8_t *)inverse, DATA_SHARDS, buffer->fetched, CLIENT,
		      buffer->rebuilt);
	if (memcmp(buffer->rebuilt, buffer->object, sizeof(buffer->object)))
		errx(1, "the rebuilt object differs");
	printf("recovered all %zu bytes\n", sizeof(buffer->object));
}

static void play_part(struct rank *rank)
{
	if (rank->number == CLIENT && !rank->caps.calc_matrix)
		errx(1, "the device has no matrix calculation; softhca's needs ISA-L");
	if (rank->number == CLIENT)
		store_object(rank, rank->buffer);
	rank_barrier(rank);
	if (rank->number != CLIENT && fails[rank->number])
		check(ibv_destroy_qp(rank->qp[CLIENT]), "leaving");
	rank_barrier(rank);
	if (rank->number == CLIENT)
		recover_object(rank, rank->buffer);
}

int main(int argc, char **argv)
{
	fails[1] = fails[2] = argc == 1;
	for (int i = 1; i < argc; i++) {
		if (argv[i][0] < '0' || argv[i][0] >= '0' + STORES || argv[i][1])
			errx(2, "give the stores that fail, from 0 to %d", STORES - 1);
		fails[argv[i][0] - '0'] = true;
	}
	return run_ranks(STORES + 1, sizeof(struct buffer), play_part);
}
