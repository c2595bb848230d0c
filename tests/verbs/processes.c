/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What needs a second process: forks, deaths, and payloads carried in completions. */
#include "link.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static void await_exit(pid_t child)
{
	int status = -1;

	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

/* The child uses a, through the descriptors and rings that it inherits, with memory of its own. */
static pid_t fork_sender(void)
{
	pid_t child = fork_tied();

	if (!child)
		a.mr = MUST_GET(ibv_reg_mr(a.pd, a.buffer, BUFFER_SIZE, NIC_ALL_ACCESS));
	return child;
}

static void transfer_pattern(enum ibv_wr_opcode opcode, size_t length, uint64_t seed)
{
	pattern_fill(a.buffer, length, seed);
	transfer(a.qp, opcode, sge_at(a.mr, 0, length), remote_at(b.mr, 0));
}

/* Leaves b with many small sends to the start of its buffer, none of them polled. */
static pid_t fork_after_unpolled_stream(unsigned int more_receives)
{
	pid_t child;

	b.cap.max_recv_wr = STREAM + more_receives;
	link_open(IBV_QPT_RC);
	for (unsigned int i = 0; i < STREAM + more_receives; i++)
		receive_at_b(4096);
	child = fork_sender();
	for (unsigned int i = 0; !child && i < STREAM; i++)
		transfer_pattern(IBV_WR_SEND, 32, i);
	return child;
}

static void poll_stream(unsigned int count)
{
	while (count--)
		expect(&b, IBV_WC_SUCCESS);
}

static void a_write_is_not_undone_by_polling_an_earlier_send(UNUSED_STATE)
{
	pid_t child = fork_after_unpolled_stream(0);

	if (!child) {
		transfer_pattern(IBV_WR_RDMA_WRITE, 32, 1000);
		_exit(0);
	}
	await_exit(child);
	poll_stream(STREAM);
	assert_true(pattern_matches(b.buffer, 32, 1000));
}

static void a_long_send_is_not_undone_by_polling_a_short_one(UNUSED_STATE)
{
	pid_t child = fork_after_unpolled_stream(1);

	if (!child) {
		transfer_pattern(IBV_WR_SEND, 4096, 1000);
		_exit(0);
	}
	await_exit(child);
	poll_stream(STREAM + 1);
	assert_true(pattern_matches(b.buffer, 4096, 1000));
}

static void a_read_sees_a_send_that_has_not_been_polled(UNUSED_STATE)
{
	pid_t child = fork_after_unpolled_stream(0);

	if (!child) {
		transfer_pattern(IBV_WR_RDMA_READ, 32, 1000);
		_exit(!pattern_matches(a.buffer, 32, STREAM - 1));
	}
	await_exit(child);
}

static void nothing_lands_after_deregistration(UNUSED_STATE)
{
	pid_t child = fork_after_unpolled_stream(0);

	if (!child)
		_exit(0);
	await_exit(child);
	MUST(ibv_dereg_mr(b.mr));
	b.mr = NULL;
	assert_true(pattern_matches(b.buffer, 32, STREAM - 1));
	memset(b.buffer, 0, 32);
	poll_stream(STREAM);
	assert_true(all_bytes_are(b.buffer, 32, 0));
}

static void a_childs_exit_leaves_the_parents_objects(UNUSED_STATE)
{
	pid_t child;

	link_open(IBV_QPT_RC);
	child = fork_tied();
	if (!child)
		_exit(ibv_close_device(a.context) || ibv_close_device(b.context));
	await_exit(child);
	stream(3);
}

static void a_killed_peer_runs_the_sender_out_of_retries(UNUSED_STATE)
{
	struct remote *remote = map_shared(sizeof(*remote));
	struct ibv_sge sge = sge_at(a.mr, 0, 8);
	struct ibv_send_wr wr;
	pid_t child;

	link_open(IBV_QPT_RC);
	child = fork_tied();
	if (!child) {
		*remote = remote_at(MUST_GET(ibv_reg_mr(b.pd, b.buffer, 8, NIC_ALL_ACCESS)), 0);
		raise(SIGSTOP);
	}
	assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
	transfer(a.qp, IBV_WR_RDMA_WRITE, sge, *remote);
	assert_true(all_bytes_are(b.buffer, 8, 0));
	kill(child, SIGKILL);
	assert_int_equal(waitpid(child, NULL, 0), child);
	wr = request_for(IBV_WR_RDMA_WRITE, &sge, *remote);
	post_request(a.qp, &wr);
	expect(&a, IBV_WC_RETRY_EXC_ERR);
}

/* The parent keeps the QP alive, and with it whatever the child had half done. */
static void kill_poster_of_atomics(void)
{
	_Atomic uint64_t *word = (_Atomic uint64_t *)b.buffer;
	_Atomic uint64_t *posted = map_shared(sizeof(*posted));
	struct ibv_sge sge = sge_at(a.mr, 0, 8);
	struct ibv_send_wr wr = request_for(IBV_WR_ATOMIC_FETCH_AND_ADD, &sge, remote_at(b.mr, 0));
	pid_t child;

	*word = 0;
	child = fork_tied();
	if (!child) {
		for (wr.send_flags = 0; *posted < a.cap.max_send_wr;) {
			++*posted;
			post_request(a.qp, &wr);
		}
		pause();
	}
	AWAIT(*word > 10, "the child's atomics");
	kill(child, SIGKILL);
	assert_int_equal(waitpid(child, NULL, 0), child);
	/* A verb is served only after the work that the death has left. */
	qp_set_state(b.qp, IBV_QPS_RTS);
	assert_in_range(*word, 10, *posted);
}

static void a_request_whose_poster_is_killed_runs_at_most_once(UNUSED_STATE)
{
	a.cap.max_send_wr = 4096;
	link_create(IBV_QPT_RC);
	for (int round = 0; round < 20; round++) {
		link_connect();
		kill_poster_of_atomics();
		qp_set_state(a.qp, IBV_QPS_RESET);
		qp_set_state(b.qp, IBV_QPS_RESET);
	}
}

static void atomics_through_regions_of_two_kinds_lose_no_update(UNUSED_STATE)
{
	const uint64_t each = 10000;
	struct ibv_mr *regions[2] = { b.mr };
	pid_t children[2];

	need_extension();
	regions[1] = MUST_GET(ibv_reg_mr(b.pd, b.buffer, 8, NIC_ALL_ACCESS | IBV_ACCESS_ON_DEMAND));
	for (size_t i = 0; i < ARRAY_SIZE(children); i++) {
		a.cq = MUST_GET(ibv_create_cq(a.context, 1, NULL, NULL, 0));
		link_open(IBV_QPT_RC);
		children[i] = fork_sender();
		if (!children[i]) {
			for (uint64_t done = 0; done < each; done++)
				transfer(a.qp, IBV_WR_ATOMIC_FETCH_AND_ADD, sge_at(a.mr, 0, 8),
					 remote_at(regions[i], 0));
			_exit(0);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(children); i++)
		await_exit(children[i]);
	assert_int_equal(*(uint64_t *)b.buffer, ARRAY_SIZE(children) * each);
}

int run_processes(void)
{
	const struct CMUnitTest tests[] = {
		LINK_TEST(a_write_is_not_undone_by_polling_an_earlier_send),
		LINK_TEST(a_long_send_is_not_undone_by_polling_a_short_one),
		LINK_TEST(a_read_sees_a_send_that_has_not_been_polled),
		LINK_TEST(nothing_lands_after_deregistration),
		LINK_TEST(a_childs_exit_leaves_the_parents_objects),
		LINK_TEST(a_killed_peer_runs_the_sender_out_of_retries),
		LINK_TEST(a_request_whose_poster_is_killed_runs_at_most_once),
		LINK_TEST(atomics_through_regions_of_two_kinds_lose_no_update),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
