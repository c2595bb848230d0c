/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What needs a second process: forks, deaths, and payloads carried in completions. */
#include "link.h"

#include <signal.h>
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

int run_processes(void)
{
	const struct CMUnitTest tests[] = {
		LINK_TEST(a_write_is_not_undone_by_polling_an_earlier_send),
		LINK_TEST(a_long_send_is_not_undone_by_polling_a_short_one),
		LINK_TEST(a_read_sees_a_send_that_has_not_been_polled),
		LINK_TEST(nothing_lands_after_deregistration),
		LINK_TEST(a_childs_exit_leaves_the_parents_objects),
		LINK_TEST(a_killed_peer_runs_the_sender_out_of_retries),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
