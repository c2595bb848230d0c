/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * stress_one_sided SCENARIO [pid-namespaces]
 *
 * Writes, reads and atomics on a target, rank 0, that makes no verbs call meanwhile.
 */
#include "rig/nic.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

#define TARGET 0

static const size_t sizes[] = { 1, 8, 63, 64, 65, 4096, 4097, 65536, MIB + 3, 8 * MIB };
#define LARGEST (8 * MIB)

struct side {
	struct nic nic;
	struct ibv_mr *mr;
	struct ibv_qp *qp;    /* to the target */
	struct remote target; /* its region */
};

static void join(const struct crew *crew, struct side *side, size_t region_size)
{
	nic_open(&side->nic, 64);
	side->mr = nic_allocate(&side->nic, region_size);
	side->target = remote_of(crew, TARGET, side->mr);
	side->qp = NULL;
	for (unsigned int rank = 1; rank < crew->size; rank++) {
		/* The others meet themselves, to keep in step. */
		unsigned int peer = crew->rank == rank ? TARGET : crew->rank;
		struct ibv_qp *qp = nic_meet(&side->nic, crew, crew->rank == TARGET ? rank : peer);

		if (crew->rank == rank)
			side->qp = qp;
	}
}

static struct remote target_at(const struct side *side, size_t offset)
{
	return (struct remote){ side->target.addr + offset, side->target.rkey };
}

/* Returns what the target's word held. */
static uint64_t atomic_on(const struct side *side, enum ibv_wr_opcode opcode, size_t offset,
			  uint64_t compare_add, uint64_t swap)
{
	struct ibv_sge sge = sge_at(side->mr, 0, sizeof(uint64_t));
	struct ibv_send_wr wr = request_for(opcode, &sge, target_at(side, offset));

	wr.wr.atomic.compare_add = compare_add;
	wr.wr.atomic.swap = swap;
	post_request(side->qp, &wr);
	await_success(side->nic.cq);
	return *(uint64_t *)side->mr->addr;
}

static void visit_sleeper(const struct side *side)
{
	void *local = side->mr->addr;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct ibv_sge sge = sge_at(side->mr, 0, sizes[i]);

		transfer(side->qp, IBV_WR_RDMA_READ, sge, side->target);
		REQUIRE(pattern_matches(local, sizes[i], 1), "read %zu wrong bytes", sizes[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct ibv_sge sge = sge_at(side->mr, 0, sizes[i]);

		pattern_fill(local, sizes[i], sizes[i]);
		transfer(side->qp, IBV_WR_RDMA_WRITE, sge, side->target);
		memset(local, 0, sizes[i]);
		transfer(side->qp, IBV_WR_RDMA_READ, sge, side->target);
		REQUIRE(pattern_matches(local, sizes[i], sizes[i]), "wrote %zu wrong bytes",
			sizes[i]);
	}
	REQUIRE(atomic_on(side, IBV_WR_ATOMIC_FETCH_AND_ADD, LARGEST, 5, 0) == 0, "wrong fetch");
	REQUIRE(atomic_on(side, IBV_WR_ATOMIC_CMP_AND_SWP, LARGEST, 4, 6) == 5, "wrong fetch");
	REQUIRE(atomic_on(side, IBV_WR_ATOMIC_CMP_AND_SWP, LARGEST, 5, 7) == 5, "wrong fetch");
}

static void sleeping_target(const struct crew *crew)
{
	struct side side;
	uint64_t *words;

	join(crew, &side, LARGEST + sizeof(uint64_t));
	words = side.mr->addr;
	if (crew->rank == TARGET)
		pattern_fill(words, LARGEST, 1);
	crew_barrier(crew);
	if (crew->rank != TARGET)
		visit_sleeper(&side);
	crew_barrier(crew);
	if (crew->rank == TARGET)
		REQUIRE(pattern_matches(words, LARGEST, LARGEST) && words[LARGEST / 8] == 7,
			"the target's memory is wrong");
}

#define ORDER_ROUNDS 200
#define ORDER_SIZE (MIB + 1)

/* Spins in earnest, since only a reader that runs during a write can see it out of order. */
static bool glimpsed(const _Atomic uint8_t *byte, uint8_t value)
{
	for (int spin = 0; spin < 20000; spin++)
		if (atomic_load_explicit(byte, memory_order_acquire) == value)
			return true;
	return false;
}

static void watch_last_byte(const uint8_t *bytes, size_t size, uint8_t value)
{
	AWAIT(glimpsed((const _Atomic uint8_t *)&bytes[size - 1], value), "no write came");
	/* Backwards, to meet a copy that is still on its way. */
	for (size_t at = size; at > 0; at -= at < 61 ? 1 : 61)
		REQUIRE(((const volatile uint8_t *)bytes)[at - 1] == value,
			"byte %zu of %zu landed after the last", at - 1, size);
}

/* In one write, or in two of which the second carries the last byte. */
static void write_in_parts(const struct side *side, size_t size, size_t first_part)
{
	struct ibv_sge head = sge_at(side->mr, 0, first_part);
	struct ibv_sge tail = sge_at(side->mr, first_part, size - first_part);
	struct ibv_send_wr first = request_for(IBV_WR_RDMA_WRITE, &head, side->target);
	struct ibv_send_wr last =
		request_for(IBV_WR_RDMA_WRITE, &tail, target_at(side, first_part));

	first.send_flags = 0;
	first.next = &last;
	post_request(side->qp, first_part ? &first : &last);
	await_success(side->nic.cq);
}

static void last_byte(const struct crew *crew)
{
	uint64_t random = 1;
	struct side side;

	join(crew, &side, ORDER_SIZE);
	for (unsigned int round = 1; round <= ORDER_ROUNDS; round++) {
		size_t size = ORDER_SIZE >> random_below(&random, 20);
		size_t first_part = round % 3 ? 0 : random_below(&random, size);

		if (crew->rank != TARGET)
			memset(side.mr->addr, (int)round, size);
		crew_barrier(crew);
		if (crew->rank == TARGET)
			watch_last_byte(side.mr->addr, size, round);
		else
			write_in_parts(&side, size, first_part);
		crew_barrier(crew);
	}
}

#define ATOMIC_PROCESSES 9
#define INCREMENTS 2000

static _Atomic uint8_t *tickets;

/* Adds 1 to the word, in either way, and returns the value that it replaced. */
static uint64_t take_ticket(const struct side *side, bool by_swapping)
{
	uint64_t guess = 0, seen;

	if (!by_swapping)
		return atomic_on(side, IBV_WR_ATOMIC_FETCH_AND_ADD, 0, 1, 0);
	while ((seen = atomic_on(side, IBV_WR_ATOMIC_CMP_AND_SWP, 0, guess, guess + 1)) != guess)
		guess = seen;
	return seen;
}

static void atomics(const struct crew *crew)
{
	uint64_t total = (uint64_t)(crew->size - 1) * INCREMENTS;
	struct side side;

	join(crew, &side, sizeof(uint64_t));
	for (int i = 0; crew->rank != TARGET && i < INCREMENTS; i++) {
		uint64_t ticket = take_ticket(&side, i % 4 == 0);

		REQUIRE(ticket < total && !atomic_exchange(&tickets[ticket], 1),
			"two atomics fetched %" PRIu64, ticket);
	}
	crew_barrier(crew);
	if (crew->rank == TARGET)
		REQUIRE(*(uint64_t *)side.mr->addr == total, "updates were lost");
}

int main(int argc, char **argv)
{
	unsigned int flags =
		argc > 2 && !strcmp(argv[2], "pid-namespaces") ? CREW_PID_NAMESPACES : 0;
	const char *scenario = argc == (flags ? 3 : 2) ? argv[1] : "";

	tickets = map_shared((size_t)ATOMIC_PROCESSES * INCREMENTS);
	if (!strcmp(scenario, "sleeping-target"))
		crew_run(2, flags, sleeping_target);
	else if (!strcmp(scenario, "last-byte"))
		crew_run(2, flags, last_byte);
	else if (!strcmp(scenario, "atomics"))
		crew_run(ATOMIC_PROCESSES, flags, atomics);
	else
		DIE("usage: %s sleeping-target|last-byte|atomics [pid-namespaces]", argv[0]);
	return 0;
}
