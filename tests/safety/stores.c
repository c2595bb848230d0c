/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a target sees if it looks between any two instructions of the sender's post. */
#include "trace.h"

#include <sys/mman.h>
#include <unistd.h>

#define WATCHED 1024

static unsigned int stores[WATCHED];

/*
 * Plays a program that takes each byte as it comes, and clears it. The supervisor may have taken
 * the write over, and is not held while this looks. So this looks at the last byte first, and lets
 * the copy end before it clears one: the kernel's copy may store a byte twice. It does not wait for
 * a one-byte write, which x86 stores once, since that would hide a second try by the supervisor.
 */
static void take_bytes(size_t length)
{
	volatile uint8_t *bytes = b.buffer;

	for (size_t i = length; i--;) {
		if (!bytes[i])
			continue;
		if (length > 1)
			await_supervisor(&b);
		bytes[i] = 0;
		stores[i]++;
	}
}

static void expect_stored_once(size_t length)
{
	take_bytes(length);
	for (size_t i = 0; i < length; i++)
		REQUIRE(stores[i] == 1, "byte %zu was stored %u times", i, stores[i]);
}

static void watch_post(struct ibv_send_wr *wr, size_t length, unsigned int completions)
{
	pid_t pid;

	AT(&a)
		memset(a.buffer, 1, WATCHED);
	memset(stores, 0, sizeof(stores));
	pid = trace_post(wr);
	AT(&b) {
		while (trace_step(pid)) {
			take_bytes(length);
			for (size_t i = 0; stores[length - 1] && i < length; i++)
				REQUIRE(stores[i], "the last byte came before byte %zu", i);
		}
		trace_detach(pid, 0);
	}
	AT(&a)
		while (completions--)
			await_completion(a.cq);
	AT(&b)
		expect_stored_once(length);
}

/*
 * A single-stepped thread is preempted at its first restartable sequence. On a cold link that comes
 * after its copy, which the supervisor must not repeat. On a warm one it comes before, and the
 * supervisor copies. Without rseq the thread does everything, so the group also runs that way.
 * Cold links must come first, since the regions stay warm.
 */
static void open_link(bool warm)
{
	link_clear();
	mode.warm = warm;
	link_open(IBV_QPT_RC);
	/* Writes are chained only once their route is known. */
	request_expecting(IBV_WR_RDMA_WRITE, sge_at(a.mr, 0, 1), remote_at(b.mr, WATCHED),
			  IBV_WC_SUCCESS);
}

TEST(each_byte_of_a_write_is_stored_once)
{
	static const uint32_t lengths[] = { 1, 2, 3, 4, 8, 13, 16, 24, 64, 100, WATCHED - 1 };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(lengths); i++) {
		struct ibv_sge sge = sge_at(a.mr, 0, lengths[i % ARRAY_SIZE(lengths)]);
		struct ibv_send_wr wr = request_for(IBV_WR_RDMA_WRITE, &sge, remote_at(b.mr, 0));
		bool warm = i >= ARRAY_SIZE(lengths);

		now_trying("%u bytes on a %s link", sge.length, warm ? "warm" : "cold");
		open_link(warm);
		watch_post(&wr, sge.length, 1);
	}
}

TEST(the_writes_before_one_that_faults_are_stored_once)
{
	for (int warm = 0; warm < 2; warm++) {
		struct write_list list;

		now_trying("a %s link", warm ? "warm" : "cold");
		open_link(warm);
		write_list_init(&list);
		list.wrs[2] = request_for(IBV_WR_RDMA_WRITE, &list.sges[2],
					  remote_at(end_register_lost_page(&b), 0));
		watch_post(list.wrs, 2 * WRITE_SIZE, 3);
	}
}

/* The neighbour's write finds b's CQ taken if it comes at the right instruction of a's send. */
static void write_beside(pid_t pid, const struct end *client, const struct end *server)
{
	struct ibv_sge sge = sge_at(client->mr, 0, 1);
	struct ibv_send_wr wr = request_for(IBV_WR_RDMA_WRITE_WITH_IMM, &sge, remote_at(b.mr, 0));
	struct ibv_wc wc;

	client->buffer[0] = 1;
	while (pid) {
		stores[0] = 0;
		receive_at(server, 0, NULL, 0);
		post_at(client, &wr);
		do {
			take_bytes(1);
			if (pid && trace_steps(pid, 8) < 8) {
				trace_detach(pid, 0);
				pid = 0;
			}
		} while (!poll_one(client->cq, &wc));
		require_success(&wc);
		expect_stored_once(1);
		while (poll_one(b.cq, &wc))
			;
	}
}

TEST(a_write_with_immediate_that_finds_its_cq_taken_is_stored_once)
{
	struct ibv_sge sge = sge_at(a.mr, 0, 8);
	struct ibv_send_wr wr = request_for(IBV_WR_SEND, &sge, remote_at(b.mr, 0));
	struct neighbour neighbour;
	pid_t pid;

	neighbour_open(&neighbour);
	mode.warm = false; /* so that nothing but its completion needs the CQ */
	link_open(IBV_QPT_RC);
	receive_into(&b, 0, sge_at(b.mr, WATCHED, 8));
	pid = trace_post(&wr);
	AT(&b)
		write_beside(pid, &neighbour.client, &neighbour.server);
	expect(&a, IBV_WC_SUCCESS);
}

TEST(adding_0_undoes_no_store_of_the_targets)
{
	struct ibv_sge sge = sge_at(a.mr, 0, 8);
	struct ibv_send_wr wr = request_for(IBV_WR_ATOMIC_FETCH_AND_ADD, &sge, remote_at(b.mr, 0));
	volatile uint64_t *word = (uint64_t *)b.buffer;
	pid_t pid;

	link_open(IBV_QPT_RC);
	wr.wr.atomic.compare_add = 0;
	pid = trace_post(&wr);
	AT(&b) {
		for (uint64_t value = 0; trace_step(pid); *word = ++value)
			assert_int_equal(*word, value);
		trace_detach(pid, 0);
	}
	expect(&a, IBV_WC_SUCCESS);
}

/* A private mapping of a file follows the file until the first store to it. */
TEST(an_atomic_that_leaves_its_word_as_it_was_stores_nothing)
{
	int file = memfd_create("word", MFD_CLOEXEC);
	uint64_t *in_file = map_file(file, 4096);
	uint64_t *word = FROM(&b, mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0));
	struct ibv_mr *mr = end_register(&b, word, 8, NIC_ALL_ACCESS);
	struct ibv_sge sge = sge_at(a.mr, 0, 8);

	link_open(IBV_QPT_RC);
	MUST_AT(&b, madvise(word, 4096, MADV_DONTNEED));
	for (uint64_t i = 0; i < 3; i++) {
		static const char *const names[] = { "adding 0", "a mismatch",
						     "swapping in the same value" };
		struct ibv_send_wr wr =
			request_for(i ? IBV_WR_ATOMIC_CMP_AND_SWP : IBV_WR_ATOMIC_FETCH_AND_ADD,
				    &sge, remote_at(mr, 0));

		now_trying("%s", names[i]);
		wr.wr.atomic.swap = wr.wr.atomic.compare_add = i == 1 ? 77 : i;
		post_at(&a, &wr);
		expect(&a, IBV_WC_SUCCESS);
		expect_bytes(&a, 0, &i, 8);
		AT(&b) {
			*in_file = i + 1;
			assert_int_equal(*(volatile uint64_t *)word, i + 1);
		}
	}
}

static void reply_at_once(pid_t pid)
{
	struct ibv_send_wr reply = { .opcode = IBV_WR_SEND };
	bool received = false;
	struct ibv_wc wc;

	while (!received && trace_step(pid))
		received = poll_one(b.cq, &wc);
	if (received)
		post_at(&b, &reply);
	trace_detach(pid, 0);
	if (!received) {
		expect(&b, IBV_WC_SUCCESS);
		post_at(&b, &reply);
	}
}

TEST(a_send_completes_before_the_quickest_reply)
{
	for (int i = 0; i < 3; i++) {
		struct ibv_sge sge = sge_at(a.mr, 0, i == 1 ? 4096 : 8);
		struct ibv_send_wr wr =
			request_for(i == 2 ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_SEND, &sge,
				    remote_at(b.mr, 0));
		pid_t pid;

		now_trying("case %d", i);
		link_open(IBV_QPT_RC);
		receive_at(&a, 0, NULL, 0);
		receive_at_b(4096);
		pid = trace_post(&wr);
		AT(&b)
			reply_at_once(pid);
		assert_int_not_equal(expect(&a, IBV_WC_SUCCESS).opcode, IBV_WC_RECV);
		assert_int_equal(expect(&a, IBV_WC_SUCCESS).opcode, IBV_WC_RECV);
	}
}
