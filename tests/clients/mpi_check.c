/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Point-to-point, collective and one-sided MPI, with every received value checked. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Large enough for the rendezvous protocols, which use RDMA READ and WRITE. */
#define WORDS (1 << 17)
#define INCREMENTS 50

static int rank, ranks;
static int64_t sent[WORDS], received[WORDS];

static void check(const char *what, int64_t actual, int64_t expected)
{
	if (actual == expected)
		return;
	fprintf(stderr, "rank %d: %s gave %lld, not %lld\n", rank, what, (long long)actual,
		(long long)expected);
	MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static int64_t word(int owner, int index)
{
	return (owner + 1) * INT64_C(1000000007) + index;
}

static void clear(int64_t *words)
{
	for (int i = 0; i < WORDS; i++)
		words[i] = 0;
}

static void check_words(const char *what, const int64_t *words, int count, int owner)
{
	for (int i = 0; i < count; i++)
		check(what, words[i], word(owner, i));
}

static void point_to_point(void)
{
	for (int distance = 1; distance < ranks; distance++) {
		int to = (rank + distance) % ranks;
		int from = (rank + ranks - distance) % ranks;

		for (int count = 2; count <= WORDS; count *= 16) {
			clear(received);
			MPI_Sendrecv(sent, count, MPI_INT64_T, to, distance, received, count,
				     MPI_INT64_T, from, distance, MPI_COMM_WORLD,
				     MPI_STATUS_IGNORE);
			check_words("MPI_Sendrecv", received, count, from);
		}
	}
}

static void collectives(void)
{
	int share = WORDS / ranks;

	MPI_Allreduce(sent, received, WORDS, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
	for (int i = 0; i < WORDS; i++) {
		int64_t sum = 0;

		for (int owner = 0; owner < ranks; owner++)
			sum += word(owner, i);
		check("MPI_Allreduce", received[i], sum);
	}

	MPI_Alltoall(sent, share, MPI_INT64_T, received, share, MPI_INT64_T, MPI_COMM_WORLD);
	for (int i = 0; i < share * ranks; i++)
		check("MPI_Alltoall", received[i], word(i / share, rank * share + i % share));

	MPI_Bcast(rank ? received : sent, WORDS, MPI_INT64_T, 0, MPI_COMM_WORLD);
	check_words("MPI_Bcast", rank ? received : sent, WORDS, 0);
}

static void put_and_get(MPI_Win window, const int64_t *exposed)
{
	int next = (rank + 1) % ranks;

	MPI_Win_fence(0, window);
	MPI_Put(sent, WORDS, MPI_INT64_T, next, 0, WORDS, MPI_INT64_T, window);
	MPI_Win_fence(0, window);
	check_words("MPI_Put", exposed, WORDS, (rank + ranks - 1) % ranks);

	clear(received);
	MPI_Get(received, WORDS, MPI_INT64_T, next, 0, WORDS, MPI_INT64_T, window);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
	check_words("MPI_Get", received, WORDS, rank);
}

/* All ranks count on one word. If no update is lost, each value is fetched exactly once. */
static void fetch_and_add(MPI_Win window)
{
	const int64_t one = 1;
	int64_t total = (int64_t)ranks * INCREMENTS;
	int64_t sum = 0;

	MPI_Win_lock_all(0, window);
	for (int i = 0; i < INCREMENTS; i++) {
		int64_t before = 0;

		MPI_Fetch_and_op(&one, &before, MPI_INT64_T, 0, 0, MPI_SUM, window);
		MPI_Win_flush(0, window);
		sum += before - word(ranks - 1, 0);
	}
	MPI_Win_unlock_all(window);
	MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
	check("MPI_Fetch_and_op", sum, total * (total - 1) / 2);
}

static void one_sided(void)
{
	static int64_t exposed[WORDS];
	MPI_Win window;

	MPI_Win_create(exposed, sizeof(exposed), sizeof(exposed[0]), MPI_INFO_NULL, MPI_COMM_WORLD,
		       &window);
	put_and_get(window, exposed);
	fetch_and_add(window);
	MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	for (int i = 0; i < WORDS; i++)
		sent[i] = word(rank, i);

	point_to_point();
	collectives();
	one_sided();

	printf("rank %d of %d passed\n", rank, ranks);
	MPI_Finalize();
	return EXIT_SUCCESS;
}
