/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the provider does by itself, tried through plain verbs on an emulated device. */
#include "rig/nic.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

#define COMPLETIONS 2000
#define POLLERS 2

static struct nic nic;

static int set_up(void **state)
{
	(void)state;
	nic_open(&nic, 255);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	nic_close(&nic);
	return 0;
}

static void destroy_pair(struct ibv_qp *pair[2])
{
	MUST(ibv_destroy_qp(pair[0]));
	MUST(ibv_destroy_qp(pair[1]));
}

static int post_empty_write(struct ibv_qp *qp, uint64_t wr_id)
{
	struct ibv_send_wr wr = { .wr_id = wr_id,
				  .opcode = IBV_WR_RDMA_WRITE,
				  .send_flags = IBV_SEND_SIGNALED };
	struct ibv_send_wr *bad;

	return ibv_post_send(qp, &wr, &bad);
}

static void domains_stay_while_they_are_used(void **state)
{
	struct ibv_td *td = MUST_GET(ibv_alloc_td(nic.context, &(struct ibv_td_init_attr){ 0 }));
	struct ibv_parent_domain_init_attr attr = { .pd = nic.pd, .td = td };
	struct nic within = nic;
	struct ibv_qp *pair[2];

	(void)state;
	within.pd = MUST_GET(ibv_alloc_parent_domain(nic.context, &attr));
	assert_int_equal(ibv_dealloc_td(td), EBUSY);
	assert_int_equal(ibv_dealloc_pd(nic.pd), EBUSY);
	nic_create_pair(&within, IBV_QPT_RC, pair);
	assert_int_equal(ibv_dealloc_pd(within.pd), EBUSY);
	MUST(post_empty_write(pair[0], 5));
	assert_int_equal(await_success(nic.cq).wr_id, 5);
	destroy_pair(pair);
	assert_int_equal(ibv_dealloc_pd(within.pd), 0);
	assert_int_equal(ibv_dealloc_td(td), 0);
}

static void an_imported_context_shares_keys_and_gets_its_own_events(void **state)
{
	struct ibv_mr *mr = nic_allocate(&nic, KIB), *imported;
	struct ibv_srq_init_attr srq_init = { .attr = { .max_wr = 4, .max_sge = 1 } };
	struct ibv_qp_init_attr init = { .cap = nic.cap, .qp_type = IBV_QPT_RC };
	struct ibv_async_event event;
	struct nic other = nic;
	struct ibv_qp *qp;

	(void)state;
	other.context = MUST_GET(ibv_import_device(dup(nic.context->cmd_fd)));
	other.pd = MUST_GET(ibv_import_pd(other.context, nic.pd->handle));
	imported = MUST_GET(ibv_import_mr(other.pd, mr->handle));
	assert_int_equal(imported->rkey, mr->rkey);
	assert_int_equal(imported->length, KIB);

	other.cq = MUST_GET(ibv_create_cq(other.context, 8, NULL, NULL, 0));
	init.send_cq = init.recv_cq = other.cq;
	init.srq = MUST_GET(ibv_create_srq(other.pd, &srq_init));
	qp = MUST_GET(ibv_create_qp(other.pd, &init));
	nic_connect(&other, qp, qp->qp_num, 0);
	pattern_fill(mr->addr, 64, 1);
	transfer(qp, IBV_WR_RDMA_WRITE, sge_at(mr, 0, 64), remote_at(mr, 64));
	assert_true(pattern_matches((char *)mr->addr + 64, 64, 1));

	qp_set_state(qp, IBV_QPS_ERR);
	assert_int_equal(poll(&(struct pollfd){ other.context->async_fd, POLLIN, 0 }, 1, 60000), 1);
	MUST(ibv_get_async_event(other.context, &event));
	assert_int_equal(event.event_type, IBV_EVENT_QP_LAST_WQE_REACHED);
	assert_ptr_equal(event.element.qp, qp);
	ibv_ack_async_event(&event);
	assert_int_equal(poll(&(struct pollfd){ nic.context->async_fd, POLLIN, 0 }, 1, 0), 0);

	MUST(ibv_destroy_qp(qp) || ibv_destroy_srq(init.srq) || ibv_destroy_cq(other.cq));
	ibv_unimport_mr(imported);
	ibv_unimport_pd(other.pd);
	MUST(ibv_close_device(other.context));
	nic_release(mr);
}

static uint64_t wall_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static void the_wall_clock_is_that_of_the_completion_not_of_the_poll(void **state)
{
	const uint64_t slack = 100000000; /* for being preempted between reading two clocks */
	struct ibv_cq_init_attr_ex init = { .cqe = 8,
					    .wc_flags =
						    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK };
	struct ibv_cq_ex *cq = MUST_GET(ibv_create_cq_ex(nic.context, &init));
	uint64_t before = wall_clock(), seen;
	struct nic timed = nic;
	struct ibv_qp *pair[2];

	(void)state;
	timed.cq = ibv_cq_ex_to_cq(cq);
	nic_create_pair(&timed, IBV_QPT_RC, pair);
	MUST(post_empty_write(pair[0], 0));
	AWAIT(!ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 }), "the completion");
	seen = wall_clock();
	sleep_ms(200);
	assert_in_range(ibv_wc_read_completion_wallclock_ns(cq), before - slack, seen + slack);
	ibv_end_poll(cq);
	destroy_pair(pair);
	MUST(ibv_destroy_cq(timed.cq));
}

static atomic_uint polled, times_seen[COMPLETIONS];

static void *poll_until_done(void *unused)
{
	struct patience patience = { 0 };
	struct ibv_wc wc;

	while (polled < COMPLETIONS) {
		if (!poll_one(nic.cq, &wc)) {
			REQUIRE(keep_waiting(&patience), "a completion is lost");
			continue;
		}
		require_success(&wc);
		times_seen[wc.wr_id]++;
		polled++;
	}
	return unused;
}

static void resizing_under_pollers_loses_and_repeats_nothing(void **state)
{
	pthread_t pollers[POLLERS];
	struct ibv_qp *pair[2];

	(void)state;
	nic_create_pair(&nic, IBV_QPT_RC, pair);
	for (int i = 0; i < POLLERS; i++)
		MUST(pthread_create(&pollers[i], NULL, poll_until_done, NULL));
	for (int i = 0; i < COMPLETIONS; i++) {
		AWAIT(!post_empty_write(pair[0], i), "a free slot");
		if (i % 20 == 0)
			MUST(ibv_resize_cq(nic.cq, i % 40 ? 100 : 1000));
	}
	for (int i = 0; i < POLLERS; i++)
		MUST(pthread_join(pollers[i], NULL));
	for (int i = 0; i < COMPLETIONS; i++)
		assert_int_equal(times_seen[i], 1);
	destroy_pair(pair);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(domains_stay_while_they_are_used),
		TEST(an_imported_context_shares_keys_and_gets_its_own_events),
		TEST(the_wall_clock_is_that_of_the_completion_not_of_the_poll),
		TEST(resizing_under_pollers_loses_and_repeats_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
