/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Full queues, flushes, completion events, and shared receive queues. */
#include "link.h"

static int try_write(unsigned int flags)
{
	struct ibv_sge sge = sge_at(a.mr, 0, 8);
	struct ibv_send_wr wr = request_for(IBV_WR_RDMA_WRITE, &sge, remote_at(b.mr, 0)), *bad;

	wr.send_flags = flags;
	return ibv_post_send(a.qp, &wr, &bad);
}

static void replace_cq(struct end *end, int entries)
{
	MUST(ibv_destroy_cq(end->cq));
	end->cq = MUST_GET(ibv_create_cq(end->context, entries, NULL, NULL, 0));
}

static void post_to_srq(uint64_t wr_id)
{
	struct ibv_sge sge = sge_at(b.mr, 0, 64);
	struct ibv_recv_wr wr = { .wr_id = wr_id, .sg_list = &sge, .num_sge = 1 }, *bad;

	MUST(ibv_post_srq_recv(b.srq, &wr, &bad));
}

static void open_with_srq(uint32_t max_wr)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = max_wr, .max_sge = 1 } };

	b.srq = MUST_GET(ibv_create_srq(b.pd, &init));
	link_open(IBV_QPT_RC);
}

static void take_cq_event(struct end *end)
{
	struct ibv_cq *cq;
	void *context;

	MUST(ibv_get_cq_event(end->channel, &cq, &context));
	assert_ptr_equal(context, end);
	ibv_ack_cq_events(cq, 1);
}

static void a_queue_that_never_signals_fills_up(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	for (uint32_t i = 0; i < a.cap.max_send_wr; i++)
		assert_int_equal(try_write(0), 0);
	assert_int_equal(try_write(IBV_SEND_SIGNALED), ENOMEM);
	expect_nothing(&a);
}

static void slots_are_free_only_once_a_completion_is_polled(UNUSED_STATE)
{
	need_extension();
	link_open(IBV_QPT_RC);
	assert_int_equal(a.cap.max_send_wr, QUEUE_DEPTH);
	for (uint32_t i = 1; i <= QUEUE_DEPTH; i++)
		assert_int_equal(try_write(i == 3 ? IBV_SEND_SIGNALED : 0), 0);
	assert_int_equal(try_write(0), ENOMEM);
	expect(&a, IBV_WC_SUCCESS);
	for (uint32_t i = 0; i < 3; i++)
		assert_int_equal(try_write(0), 0);
	assert_int_equal(try_write(0), ENOMEM);
}

static void a_send_refused_before_rts_never_runs(UNUSED_STATE)
{
	link_create(IBV_QPT_RC);
	assert_int_equal(try_write(IBV_SEND_SIGNALED), EINVAL);
	link_connect();
	assert_int_equal(try_write(IBV_SEND_SIGNALED), 0);
	expect(&a, IBV_WC_SUCCESS);
	expect_nothing(&a);
}

static void after_an_error_the_rest_is_flushed_in_order(UNUSED_STATE)
{
	struct ibv_sge sges[4];
	struct ibv_send_wr wrs[4];

	link_open(IBV_QPT_RC);
	post_receive(a.qp, 10, sge_at(a.mr, 0, 8));
	for (size_t i = 0; i < ARRAY_SIZE(wrs); i++) {
		sges[i] = sge_at(a.mr, 0, 8);
		wrs[i] = request_for(IBV_WR_RDMA_WRITE, &sges[i], remote_at(b.mr, i * 8));
		wrs[i].wr_id = i;
		wrs[i].send_flags = 0;
		wrs[i].next = i + 1 < ARRAY_SIZE(wrs) ? &wrs[i + 1] : NULL;
	}
	sges[1].lkey = 0;
	post_request(a.qp, wrs);
	assert_int_equal(expect(&a, IBV_WC_LOC_PROT_ERR).wr_id, 1);
	assert_int_equal(expect(&a, IBV_WC_WR_FLUSH_ERR).wr_id, 2);
	assert_int_equal(expect(&a, IBV_WC_WR_FLUSH_ERR).wr_id, 3);
	assert_int_equal(expect(&a, IBV_WC_WR_FLUSH_ERR).wr_id, 10);
	assert_memory_equal(b.buffer, a.buffer, 8);
	assert_true(all_bytes_are(b.buffer + 8, 24, 0));
	assert_int_equal(try_write(0), 0);
	expect(&a, IBV_WC_WR_FLUSH_ERR);
}

static void a_receive_posted_in_the_error_state_is_flushed(UNUSED_STATE)
{
	need_extension();
	link_open(IBV_QPT_RC);
	qp_set_state(b.qp, IBV_QPS_ERR);
	sleep_ms(20);
	receive_at_b(8);
	expect(&b, IBV_WC_WR_FLUSH_ERR);
}

static void a_reset_empties_the_queues_for_a_new_connection(UNUSED_STATE)
{
	link_create(IBV_QPT_RC);
	a.attr.rnr_retry = NIC_RNR_FOREVER;
	link_connect();
	stream(5);
	post_receive(a.qp, 0, sge_at(a.mr, 0, 8));
	send_from_a(IBV_WR_SEND, 8);
	qp_set_state(a.qp, IBV_QPS_RESET);
	qp_set_state(b.qp, IBV_QPS_RESET);
	link_connect();
	stream(2 * QUEUE_DEPTH + 5);
	qp_set_state(a.qp, IBV_QPS_ERR);
	expect_nothing(&a);
}

static void a_reset_removes_only_its_own_completions(UNUSED_STATE)
{
	struct end other = a;

	need_extension();
	link_open(IBV_QPT_RC);
	end_create_qp(&other, IBV_QPT_RC);
	end_aim(&other, &other);
	end_connect(&other);
	qp_set_state(other.qp, IBV_QPS_ERR);
	for (uint64_t i = 0; i < 3; i++) {
		post_receive(other.qp, i, sge_at(a.mr, 0, 8));
		assert_int_equal(try_write(IBV_SEND_SIGNALED), 0);
	}
	qp_set_state(a.qp, IBV_QPS_RESET);
	for (uint64_t i = 0; i < 3; i++)
		assert_int_equal(expect(&a, IBV_WC_WR_FLUSH_ERR).wr_id, i);
	expect_nothing(&a);
	MUST(ibv_destroy_qp(other.qp));
}

static void sqd_holds_sends_until_rts(UNUSED_STATE)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1 };

	link_open(IBV_QPT_RC);
	MUST(ibv_modify_qp(a.qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
	expect_event(&a, IBV_EVENT_SQ_DRAINED);
	send_from_a(IBV_WR_RDMA_WRITE, 8);
	expect_nothing(&a);
	qp_set_state(a.qp, IBV_QPS_RTS);
	expect(&a, IBV_WC_SUCCESS);
}

static void an_overrun_fails_the_cq_and_its_qps(UNUSED_STATE)
{
	replace_cq(&a, 3);
	link_open(IBV_QPT_RC);
	for (int i = 0; i <= a.cq->cqe; i++)
		assert_int_equal(try_write(IBV_SEND_SIGNALED), 0);
	expect_event(&a, IBV_EVENT_CQ_ERR);
	expect_event(&a, IBV_EVENT_QP_FATAL);
	assert_int_equal(state_of(a.qp), IBV_QPS_ERR);
}

static void a_resize_keeps_the_completions_in_order(UNUSED_STATE)
{
	replace_cq(&b, 7);
	link_open(IBV_QPT_RC);
	stream(5);
	for (uint64_t i = 0; i < 12; i++) {
		if (i == 6) {
			assert_int_equal(ibv_resize_cq(b.cq, 5), EINVAL);
			MUST(ibv_resize_cq(b.cq, 100));
		}
		post_receive(b.qp, i, sge_at(b.mr, 0, 8));
		send_from_a(IBV_WR_SEND, 8);
	}
	for (uint64_t i = 0; i < 12; i++)
		assert_int_equal(expect(&b, IBV_WC_SUCCESS).wr_id, i);
}

static void arming_gives_one_event_for_the_next_completion_that_counts(UNUSED_STATE)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_SOLICITED };

	link_open(IBV_QPT_RC);
	MUST(ibv_req_notify_cq(b.cq, 1));
	stream(1);
	assert_false(is_readable(b.channel->fd, 10));
	receive_at_b(8);
	post_request(a.qp, &wr);
	take_cq_event(&b);
	expect(&b, IBV_WC_SUCCESS);

	MUST(ibv_req_notify_cq(b.cq, 0));
	stream(2);
	take_cq_event(&b);
	assert_false(is_readable(b.channel->fd, 10));
}

static void destroying_takes_back_unread_events(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	MUST(ibv_req_notify_cq(b.cq, 0));
	receive_at_b(8);
	transfer(a.qp, IBV_WR_SEND, sge_at(a.mr, 0, 8), remote_at(b.mr, 0));
	b.mr->rkey++;
	send_from_a(IBV_WR_RDMA_WRITE, 8);
	assert_true(is_readable(b.channel->fd, 60000));
	assert_true(is_readable(b.context->async_fd, 60000));
	MUST(ibv_destroy_qp(b.qp));
	MUST(ibv_destroy_cq(b.cq));
	b.qp = NULL;
	b.cq = NULL;
	assert_false(is_readable(b.channel->fd, 0));
	assert_false(is_readable(b.context->async_fd, 0));
}

static void an_srq_signals_its_limit_once(UNUSED_STATE)
{
	struct ibv_srq_attr attr = { .srq_limit = 3 };

	open_with_srq(8);
	for (uint64_t i = 0; i < 4; i++)
		post_to_srq(i);
	MUST(ibv_modify_srq(b.srq, &attr, IBV_SRQ_LIMIT));
	send_from_a(IBV_WR_SEND, 8);
	assert_false(is_readable(b.context->async_fd, 10));
	send_from_a(IBV_WR_SEND, 8);
	expect_event(&b, IBV_EVENT_SRQ_LIMIT_REACHED);
	send_from_a(IBV_WR_SEND, 8);
	assert_false(is_readable(b.context->async_fd, 10));
	MUST(ibv_query_srq(b.srq, &attr));
	assert_int_equal(attr.srq_limit, 0);
}

static void an_srq_keeps_its_receives_through_a_resize(UNUSED_STATE)
{
	struct ibv_srq_attr attr = { .max_wr = 2 };

	open_with_srq(3);
	for (uint64_t i = 0; i < 3; i++)
		post_to_srq(i);
	assert_int_equal(ibv_modify_srq(b.srq, &attr, IBV_SRQ_MAX_WR), EINVAL);
	send_from_a(IBV_WR_SEND, 8);
	attr.max_wr = 20;
	MUST(ibv_modify_srq(b.srq, &attr, IBV_SRQ_MAX_WR));
	for (uint64_t i = 3; i < 12; i++)
		post_to_srq(i);
	for (uint64_t i = 0; i < 11; i++) {
		send_from_a(IBV_WR_SEND, 8);
		assert_int_equal(expect(&b, IBV_WC_SUCCESS).wr_id, i);
	}
}

static void a_failed_qp_leaves_its_srq_alone(UNUSED_STATE)
{
	open_with_srq(8);
	post_to_srq(1);
	qp_set_state(b.qp, IBV_QPS_ERR);
	expect_event(&b, IBV_EVENT_QP_LAST_WQE_REACHED);
	expect_nothing(&b);
	assert_int_equal(ibv_destroy_srq(b.srq), EBUSY);
}

static void a_qp_that_returns_to_an_overrun_cq_fails_again(void **state)
{
	an_overrun_fails_the_cq_and_its_qps(state);
	qp_set_state(a.qp, IBV_QPS_RESET);
	qp_set_state(b.qp, IBV_QPS_RESET);
	link_connect();
	assert_int_equal(try_write(IBV_SEND_SIGNALED), 0);
	expect_event(&a, IBV_EVENT_QP_FATAL);
	assert_int_equal(state_of(a.qp), IBV_QPS_ERR);
}

int run_queues(void)
{
	const struct CMUnitTest tests[] = {
		LINK_TEST(a_queue_that_never_signals_fills_up),
		LINK_TEST(slots_are_free_only_once_a_completion_is_polled),
		LINK_TEST(a_send_refused_before_rts_never_runs),
		LINK_TEST(after_an_error_the_rest_is_flushed_in_order),
		LINK_TEST(a_receive_posted_in_the_error_state_is_flushed),
		LINK_TEST(a_reset_empties_the_queues_for_a_new_connection),
		LINK_TEST(a_reset_removes_only_its_own_completions),
		LINK_TEST(sqd_holds_sends_until_rts),
		LINK_TEST(an_overrun_fails_the_cq_and_its_qps),
		LINK_TEST(a_resize_keeps_the_completions_in_order),
		LINK_TEST(arming_gives_one_event_for_the_next_completion_that_counts),
		LINK_TEST(destroying_takes_back_unread_events),
		LINK_TEST(an_srq_signals_its_limit_once),
		LINK_TEST(an_srq_keeps_its_receives_through_a_resize),
		LINK_TEST(a_failed_qp_leaves_its_srq_alone),
		LINK_TEST(a_qp_that_returns_to_an_overrun_cq_fails_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
