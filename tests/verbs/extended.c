/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What only the softhca provider has: timestamps, on-demand paging and XRC. */
#include "link.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static uint64_t device_clock(void)
{
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };

	MUST(ibv_query_rt_values_ex(a.context, &values));
	return (uint64_t)values.raw_clock.tv_sec * 1000000000 + (uint64_t)values.raw_clock.tv_nsec;
}

static void a_timestamp_is_the_time_of_the_completion(UNUSED_STATE)
{
	struct ibv_cq_init_attr_ex init = { .cqe = 8,
					    .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP };
	struct ibv_poll_cq_attr poll = { 0 };
	struct ibv_cq_ex *cq;
	uint64_t before, after;

	need_extension();
	cq = MUST_GET(ibv_create_cq_ex(a.context, &init));
	MUST(ibv_destroy_cq(a.cq));
	a.cq = ibv_cq_ex_to_cq(cq);
	link_open(IBV_QPT_RC);
	before = device_clock();
	send_from_a(IBV_WR_RDMA_WRITE, 8);
	AWAIT(!ibv_start_poll(cq, &poll), "the completion");
	after = device_clock();
	assert_in_range(ibv_wc_read_completion_ts(cq), before, after);
	ibv_end_poll(cq);
}

static void an_implicit_region_follows_the_address_space(UNUSED_STATE)
{
	struct ibv_sge sge = sge_at(a.mr, 0, 8);
	struct ibv_send_wr wr;
	struct ibv_mr *all;
	uint8_t *later;

	need_extension();
	link_open(IBV_QPT_RC);
	all = MUST_GET(ibv_reg_mr(b.pd, NULL, SIZE_MAX, NIC_ALL_ACCESS | IBV_ACCESS_ON_DEMAND));
	later = map_private(4096);
	wr = request_for(IBV_WR_RDMA_WRITE, &sge, (struct remote){ (uintptr_t)later, all->rkey });
	for (int i = 0; i < STREAM; i++) {
		post_request(a.qp, &wr);
		expect(&a, IBV_WC_SUCCESS);
	}
	assert_memory_equal(later, a.buffer, 8);
	MUST(munmap(later, 4096));
	post_request(a.qp, &wr);
	expect(&a, IBV_WC_REM_ACCESS_ERR);
	MUST(ibv_dereg_mr(all));
}

static struct ibv_xrcd *open_domain(struct ibv_context *context, int fd, int flags)
{
	struct ibv_xrcd_init_attr attr = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, fd,
					   flags };

	return ibv_open_xrcd(context, &attr);
}

static uint32_t create_xrc_srq(struct ibv_xrcd *domain)
{
	struct ibv_sge sge = sge_at(b.mr, 0, 64);
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;
	struct ibv_srq_init_attr_ex init = {
		.attr = { .max_wr = 4, .max_sge = 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = b.pd,
		.xrcd = domain,
		.cq = b.cq,
	};
	uint32_t number;

	b.srq = MUST_GET(ibv_create_srq_ex(b.context, &init));
	MUST(ibv_get_srq_num(b.srq, &number));
	MUST(ibv_post_srq_recv(b.srq, &wr, &bad));
	return number;
}

static void an_xrc_target_lives_while_any_context_holds_it(UNUSED_STATE)
{
	struct ibv_sge sge = sge_at(a.mr, 0, 64);
	struct ibv_send_wr wr = request_for(IBV_WR_SEND, &sge, remote_at(b.mr, 0));
	struct ibv_qp_init_attr_ex init = { .qp_type = IBV_QPT_XRC_RECV,
					    .comp_mask = IBV_QP_INIT_ATTR_XRCD };
	struct ibv_qp_open_attr open_attr = {
		.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE,
		.qp_type = IBV_QPT_XRC_RECV,
	};
	int file = memfd_create("domain", MFD_CLOEXEC);
	struct end creator = b;

	need_extension();
	creator.context = MUST_GET(ibv_open_device(b.context->device));
	assert_null(open_domain(creator.context, file, 0));
	init.xrcd = MUST_GET(open_domain(creator.context, file, O_CREAT));
	assert_null(open_domain(b.context, file, O_CREAT | O_EXCL));
	open_attr.xrcd = MUST_GET(open_domain(b.context, file, 0));
	creator.qp = MUST_GET(ibv_create_qp_ex(creator.context, &init));
	open_attr.qp_num = creator.qp->qp_num;
	b.qp = MUST_GET(ibv_open_qp(b.context, &open_attr));
	MUST(ibv_close_device(creator.context));

	end_create_qp(&a, IBV_QPT_XRC_SEND);
	end_aim(&a, &b);
	end_aim(&b, &a);
	link_connect();
	wr.qp_type.xrc.remote_srqn = create_xrc_srq(open_attr.xrcd);
	post_request(a.qp, &wr);
	expect(&a, IBV_WC_SUCCESS);
	assert_int_equal(expect(&b, IBV_WC_SUCCESS).qp_num, open_attr.qp_num);
	assert_memory_equal(a.buffer, b.buffer, 64);

	assert_int_equal(ibv_close_xrcd(open_attr.xrcd), EBUSY);
	wr.qp_type.xrc.remote_srqn++;
	post_request(a.qp, &wr);
	expect(&a, IBV_WC_REM_INV_REQ_ERR);
	expect_event(&b, IBV_EVENT_QP_REQ_ERR);
	close(file);
}

int run_extended(void)
{
	const struct CMUnitTest tests[] = {
		LINK_TEST(a_timestamp_is_the_time_of_the_completion),
		LINK_TEST(an_implicit_region_follows_the_address_space),
		LINK_TEST(an_xrc_target_lives_while_any_context_holds_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
