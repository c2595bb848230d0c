/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What "softhca fault" and "softhca set" do to traffic. */
#include "link.h"

#include <unistd.h>

static void write_expecting(enum ibv_wc_status status)
{
	send_from_a(IBV_WR_RDMA_WRITE, 8);
	expect(&a, status);
}

static double seconds_for(enum ibv_wr_opcode opcode, size_t length)
{
	double start = seconds_now();

	send_from_a(opcode, length);
	expect(&a, IBV_WC_SUCCESS);
	return seconds_now() - start;
}

static void wc_strikes_exactly_after_its_count(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	softhca("fault softhca0 wc=REM_ACCESS_ERR --after 5");
	for (int i = 0; i < 5; i++)
		write_expecting(IBV_WC_SUCCESS);
	write_expecting(IBV_WC_REM_ACCESS_ERR);
	write_expecting(IBV_WC_WR_FLUSH_ERR);
}

static void rc_outlasts_as_many_drops_as_it_has_retries(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	softhca("fault softhca0 drop --count 2");
	write_expecting(IBV_WC_SUCCESS);
	softhca("fault softhca0 drop --after 1 --count 3");
	write_expecting(IBV_WC_SUCCESS);
	write_expecting(IBV_WC_RETRY_EXC_ERR);
}

static void uc_loses_exactly_the_dropped_messages(UNUSED_STATE)
{
	link_open(IBV_QPT_UC);
	softhca("fault softhca0/1 drop --after 1 --count 2");
	for (size_t length = 1; length <= 4; length++) {
		receive_at_b(8);
		send_from_a(IBV_WR_SEND, length);
	}
	assert_int_equal(expect(&b, IBV_WC_SUCCESS).byte_len, 1);
	assert_int_equal(expect(&b, IBV_WC_SUCCESS).byte_len, 4);
	expect_nothing(&b);
}

static void rnr_uses_up_the_senders_retries(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	softhca("fault softhca1 rnr --count 2");
	stream(1);
	softhca("fault softhca1 rnr --count 3");
	receive_at_b(8);
	send_from_a(IBV_WR_SEND, 8);
	expect(&a, IBV_WC_RNR_RETRY_EXC_ERR);
}

static void delay_holds_one_message(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	softhca("fault softhca0 delay=50");
	assert_true(seconds_for(IBV_WR_RDMA_WRITE, 8) >= 0.05);
}

static void selectors_spare_other_qps_and_processes(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	softhca("fault softhca0 wc=GENERAL_ERR --qp %u", a.qp->qp_num + 1000);
	softhca("fault softhca0 wc=GENERAL_ERR --pid %d", getpid() + 1);
	write_expecting(IBV_WC_SUCCESS);
	softhca("fault softhca0 clear");
	softhca("fault softhca0 wc=FATAL_ERR --qp %u --pid %d", a.qp->qp_num, getpid());
	write_expecting(IBV_WC_FATAL_ERR);
}

static void qp_fatal_strikes_an_idle_qp(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	receive_at_b(8);
	softhca("fault softhca1 qp-fatal");
	expect_event(&b, IBV_EVENT_QP_FATAL);
	expect(&b, IBV_WC_WR_FLUSH_ERR);
	write_expecting(IBV_WC_RETRY_EXC_ERR);
}

static void cq_overrun_strikes_the_receiver(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	softhca("fault softhca1 cq-overrun --after 2");
	stream(2);
	receive_at_b(8);
	send_from_a(IBV_WR_SEND, 8);
	expect_event(&b, IBV_EVENT_CQ_ERR);
	expect_nothing(&b);
}

static void after_device_fatal_only_clean_up_and_a_new_context_work(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	softhca("fault softhca0 device-fatal --after 1");
	write_expecting(IBV_WC_SUCCESS);
	write_expecting(IBV_WC_WR_FLUSH_ERR);
	expect_event(&a, IBV_EVENT_DEVICE_FATAL);
	assert_null(ibv_alloc_pd(a.context));
	assert_int_equal(errno, EIO);
	assert_int_equal(end_move(&a, IBV_QPS_ERR), 0);
	assert_int_equal(end_move(&a, IBV_QPS_RESET), 0);
	assert_int_equal(end_move(&a, IBV_QPS_INIT), EIO);
	assert_int_equal(ibv_destroy_qp(a.qp), 0);
	a.qp = NULL;
	MUST(ibv_close_device(MUST_GET(ibv_open_device(a.context->device))));
}

static void a_failed_post_is_not_sent(UNUSED_STATE)
{
	struct ibv_sge sge = sge_at(a.mr, 0, 8);
	struct ibv_send_wr wr = request_for(IBV_WR_ATOMIC_FETCH_AND_ADD, &sge, remote_at(b.mr, 0));
	struct ibv_send_wr *bad;

	link_open(IBV_QPT_RC);
	softhca("fault softhca0 post_send=ENOMEM --after 1 --count 2");
	for (int i = 0; i < 4; i++)
		assert_int_equal(ibv_post_send(a.qp, &wr, &bad), i == 1 || i == 2 ? ENOMEM : 0);
	expect(&a, IBV_WC_SUCCESS);
	expect(&a, IBV_WC_SUCCESS);
	expect_nothing(&a);
	assert_int_equal(*(uint64_t *)b.buffer, 2);
}

static void a_transition_can_fail_alone(UNUSED_STATE)
{
	link_create(IBV_QPT_RC);
	softhca("fault softhca0 modify_qp.rtr=ETIMEDOUT");
	assert_int_equal(end_move(&a, IBV_QPS_INIT), 0);
	assert_int_equal(end_move(&a, IBV_QPS_RTR), ETIMEDOUT);
	assert_int_equal(end_move(&a, IBV_QPS_RTR), 0);
}

static void a_flap_loses_nothing_but_an_outage_runs_out_of_retries(UNUSED_STATE)
{
	link_create(IBV_QPT_RC);
	a.attr.timeout = 17;
	a.attr.retry_cnt = 7;
	link_connect();
	softhca("set softhca1/1 state=down");
	send_from_a(IBV_WR_RDMA_WRITE, 8);
	expect_nothing(&a);
	softhca("set softhca1/1 state=active");
	expect(&a, IBV_WC_SUCCESS);

	softhca("set softhca1/1 state=down");
	post_request(b.qp, &(struct ibv_send_wr){ .opcode = IBV_WR_SEND });
	expect(&b, IBV_WC_RETRY_EXC_ERR);
	softhca("set softhca1/1 state=active");
}

static void a_paced_message_takes_its_time_on_the_link(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	softhca("set softhca1/1 pace=true max_gbps=0.1");
	assert_true(seconds_for(IBV_WR_RDMA_WRITE, BUFFER_SIZE) >= BUFFER_SIZE * 8 / 0.1e9);
	assert_true(seconds_for(IBV_WR_RDMA_READ, BUFFER_SIZE) >= BUFFER_SIZE * 8 / 0.1e9);
	softhca("set softhca1/1 pace=false");
}

static void device_fatal_waits_for_the_qp_that_it_names(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	softhca("fault softhca0 device-fatal --qp %u", b.qp->qp_num);
	write_expecting(IBV_WC_SUCCESS);
	softhca("fault softhca0 clear");
	softhca("fault softhca0 device-fatal --qp %u", a.qp->qp_num);
	expect_event(&a, IBV_EVENT_DEVICE_FATAL);
}

static void a_moved_address_ends_a_connection_that_has_worked(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	write_expecting(IBV_WC_SUCCESS);
	softhca("set softhca1/1 %s", is_roce() ? "gid.1=fe80::77" : "lid=77");
	write_expecting(IBV_WC_RETRY_EXC_ERR);
}

/* The program may free an unplugged device's objects, so no event may still point to one. */
static void an_unplug_flushes_and_leaves_no_event_of_an_object(UNUSED_STATE)
{
	struct ibv_async_event event;
	struct ibv_cq *cq;
	void *context;

	link_create(IBV_QPT_RC);
	end_connect(&a);
	MUST(end_move(&b, IBV_QPS_INIT));
	MUST(end_move(&b, IBV_QPS_RTR));
	write_expecting(IBV_WC_SUCCESS); /* raises COMM_EST */
	receive_at_b(8);
	MUST(ibv_req_notify_cq(b.cq, 0));
	softhca("set softhca1 present=false");
	write_expecting(IBV_WC_RETRY_EXC_ERR);
	softhca("set softhca1 present=true");

	expect(&b, IBV_WC_WR_FLUSH_ERR);
	expect_event(&b, IBV_EVENT_DEVICE_FATAL);
	assert_int_equal(ibv_get_async_event(b.context, &event), -1);
	assert_int_equal(ibv_get_cq_event(b.channel, &cq, &context), -1);
	assert_int_equal(end_move(&b, IBV_QPS_RESET), EIO);
}

int run_faults(void)
{
	const struct CMUnitTest tests[] = {
		LINK_TEST(wc_strikes_exactly_after_its_count),
		LINK_TEST(rc_outlasts_as_many_drops_as_it_has_retries),
		LINK_TEST(uc_loses_exactly_the_dropped_messages),
		LINK_TEST(rnr_uses_up_the_senders_retries),
		LINK_TEST(delay_holds_one_message),
		LINK_TEST(selectors_spare_other_qps_and_processes),
		LINK_TEST(qp_fatal_strikes_an_idle_qp),
		LINK_TEST(cq_overrun_strikes_the_receiver),
		LINK_TEST(after_device_fatal_only_clean_up_and_a_new_context_work),
		LINK_TEST(a_failed_post_is_not_sent),
		LINK_TEST(a_transition_can_fail_alone),
		LINK_TEST(a_flap_loses_nothing_but_an_outage_runs_out_of_retries),
		LINK_TEST(a_paced_message_takes_its_time_on_the_link),
		LINK_TEST(device_fatal_waits_for_the_qp_that_it_names),
		LINK_TEST(a_moved_address_ends_a_connection_that_has_worked),
		LINK_TEST(an_unplug_flushes_and_leaves_no_event_of_an_object),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
