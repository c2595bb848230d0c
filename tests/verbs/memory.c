/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Keys, access rights and bounds, on both sides. */
#include "link.h"

#include <sys/mman.h>

static void write_to(struct remote remote, size_t length, enum ibv_wc_status status)
{
	struct ibv_sge sge = sge_at(a.mr, 0, length);
	struct ibv_send_wr wr = request_for(IBV_WR_RDMA_WRITE, &sge, remote);

	post_request(a.qp, &wr);
	expect(&a, status);
}

static void replace_region(struct end *end, struct ibv_pd *pd, unsigned int access)
{
	MUST(ibv_dereg_mr(end->mr));
	end->mr = MUST_GET(ibv_reg_mr(pd, end->buffer, BUFFER_SIZE, access));
}

static void a_write_past_the_end_changes_nothing_and_fails_both_ends(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	write_to(remote_at(b.mr, BUFFER_SIZE - 8), 16, IBV_WC_REM_ACCESS_ERR);
	assert_true(all_bytes_are(b.buffer, BUFFER_SIZE, 0));
	expect_event(&b, IBV_EVENT_QP_ACCESS_ERR);
	assert_int_equal(state_of(b.qp), IBV_QPS_ERR);
}

static void an_address_that_wraps_is_out_of_bounds(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	write_to((struct remote){ UINT64_MAX - 7, b.mr->rkey }, 16, IBV_WC_REM_ACCESS_ERR);
}

static void a_deregistered_key_stays_invalid(UNUSED_STATE)
{
	struct remote stale = remote_at(b.mr, 0);

	link_open(IBV_QPT_RC);
	write_to(stale, 8, IBV_WC_SUCCESS);
	for (int i = 0; i < 600; i++) {
		replace_region(&b, b.pd, NIC_ALL_ACCESS);
		assert_int_not_equal(b.mr->rkey, stale.rkey);
	}
	write_to(stale, 8, IBV_WC_REM_ACCESS_ERR);
}

static void an_rkey_works_only_in_its_pd(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	replace_region(&b, MUST_GET(ibv_alloc_pd(b.context)), NIC_ALL_ACCESS);
	write_to(remote_at(b.mr, 0), 8, IBV_WC_REM_ACCESS_ERR);
}

static void an_lkey_works_only_in_its_pd(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	replace_region(&a, MUST_GET(ibv_alloc_pd(a.context)), NIC_ALL_ACCESS);
	write_to(remote_at(b.mr, 0), 8, IBV_WC_LOC_PROT_ERR);
	assert_int_equal(state_of(b.qp), IBV_QPS_RTS);
}

static void a_write_needs_the_regions_consent(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	replace_region(&b, b.pd, NIC_ALL_ACCESS & ~IBV_ACCESS_REMOTE_WRITE);
	write_to(remote_at(b.mr, 0), 8, IBV_WC_REM_ACCESS_ERR);
}

static void a_write_needs_the_qps_consent(UNUSED_STATE)
{
	link_create(IBV_QPT_RC);
	b.attr.qp_access_flags = IBV_ACCESS_REMOTE_READ;
	link_connect();
	write_to(remote_at(b.mr, 0), 8, IBV_WC_REM_INV_REQ_ERR);
	expect_event(&b, IBV_EVENT_QP_REQ_ERR);
}

static void a_read_needs_a_writable_local_buffer(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	replace_region(&a, a.pd, 0);
	send_from_a(IBV_WR_RDMA_READ, 8);
	expect(&a, IBV_WC_LOC_PROT_ERR);
}

static void a_read_needs_responder_resources(UNUSED_STATE)
{
	link_create(IBV_QPT_RC);
	b.attr.max_dest_rd_atomic = 0;
	link_connect();
	send_from_a(IBV_WR_RDMA_READ, 8);
	expect(&a, IBV_WC_REM_INV_REQ_ERR);
}

static void a_receive_needs_a_writable_buffer(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	replace_region(&b, b.pd, 0);
	receive_at_b(64);
	send_from_a(IBV_WR_SEND, 8);
	expect(&a, IBV_WC_REM_OP_ERR);
	expect(&b, IBV_WC_LOC_PROT_ERR);
}

static void an_iova_replaces_the_address(UNUSED_STATE)
{
	struct ibv_mr *mr = MUST_GET(ibv_reg_mr_iova(b.pd, b.buffer, 4096, 0x7000, NIC_ALL_ACCESS));

	link_open(IBV_QPT_RC);
	write_to((struct remote){ 0x7010, mr->rkey }, 8, IBV_WC_SUCCESS);
	assert_memory_equal(b.buffer + 0x10, a.buffer, 8);
	write_to((struct remote){ (uintptr_t)b.buffer, mr->rkey }, 8, IBV_WC_REM_ACCESS_ERR);
	MUST(ibv_dereg_mr(mr));
}

static void registration_checks_what_pinning_would(UNUSED_STATE)
{
	MUST(mprotect(b.buffer, 4096, PROT_READ));
	MUST(munmap(b.buffer + 8192, 4096));
	assert_null(ibv_reg_mr(b.pd, b.buffer, 8192, IBV_ACCESS_LOCAL_WRITE));
	assert_int_equal(errno, EFAULT);
	assert_null(ibv_reg_mr(b.pd, b.buffer, 8193, 0));
	assert_int_equal(errno, EFAULT);
	assert_null(ibv_reg_mr(b.pd, b.buffer, 0, 0));
	assert_int_equal(errno, EINVAL);
	MUST(ibv_dereg_mr(MUST_GET(ibv_reg_mr(b.pd, b.buffer, 8192, IBV_ACCESS_REMOTE_READ))));
}

static void an_unmapped_target_gives_an_error_completion(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	write_to(remote_at(b.mr, 0), 8, IBV_WC_SUCCESS);
	MUST(munmap(b.buffer, 4096));
	write_to(remote_at(b.mr, 0), 8, IBV_WC_REM_ACCESS_ERR);
}

static void an_unmapped_source_gives_an_error_completion(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	stream(3);
	MUST(munmap(a.buffer, 4096));
	receive_at_b(64);
	send_from_a(IBV_WR_SEND, 8);
	expect(&a, IBV_WC_LOC_PROT_ERR);
}

static void pages_protected_after_registration_are_still_written(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	MUST(mprotect(b.buffer, BUFFER_SIZE, PROT_READ));
	stream(STREAM);
}

static void reregistration_takes_effect_at_once(UNUSED_STATE)
{
	need_extension();
	link_open(IBV_QPT_RC);
	MUST(ibv_rereg_mr(b.mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, b.buffer + 4096, 4096, 0));
	write_to((struct remote){ (uintptr_t)b.buffer + 4096, b.mr->rkey }, 8, IBV_WC_SUCCESS);
	write_to((struct remote){ (uintptr_t)b.buffer, b.mr->rkey }, 8, IBV_WC_REM_ACCESS_ERR);
}

static void the_largest_message_arrives_and_a_larger_one_is_refused(UNUSED_STATE)
{
	const size_t size = (size_t)1 << 31;
	uint8_t *from = map_private(size + 1);
	uint8_t *to = map_private(size + 1);
	struct ibv_mr *source = MUST_GET(ibv_reg_mr(a.pd, from, size + 1, 0));
	struct ibv_mr *target = MUST_GET(ibv_reg_mr(b.pd, to, size + 1, NIC_ALL_ACCESS));
	struct ibv_sge sge = sge_at(source, 0, size);
	struct ibv_send_wr wr = request_for(IBV_WR_RDMA_WRITE, &sge, remote_at(target, 0));

	/* It takes 2 GiB and a second or two, so one configuration stands for all. */
	need_extension();
	if (is_roce())
		skip();
	link_open(IBV_QPT_RC);
	madvise(from, size, MADV_HUGEPAGE);
	madvise(to, size, MADV_HUGEPAGE);
	from[0] = from[size / 2] = from[size - 1] = from[size] = 1;
	post_request(a.qp, &wr);
	expect(&a, IBV_WC_SUCCESS);
	assert_true(to[0] && to[size / 2] && to[size - 1] && !to[size]);
	sge.length++;
	post_request(a.qp, &wr);
	expect(&a, IBV_WC_LOC_LEN_ERR);
	MUST(ibv_dereg_mr(source));
	MUST(ibv_dereg_mr(target));
	munmap(from, size + 1);
	munmap(to, size + 1);
}

int run_memory(void)
{
	const struct CMUnitTest tests[] = {
		LINK_TEST(a_write_past_the_end_changes_nothing_and_fails_both_ends),
		LINK_TEST(an_address_that_wraps_is_out_of_bounds),
		LINK_TEST(a_deregistered_key_stays_invalid),
		LINK_TEST(an_rkey_works_only_in_its_pd),
		LINK_TEST(an_lkey_works_only_in_its_pd),
		LINK_TEST(a_write_needs_the_regions_consent),
		LINK_TEST(a_write_needs_the_qps_consent),
		LINK_TEST(a_read_needs_a_writable_local_buffer),
		LINK_TEST(a_read_needs_responder_resources),
		LINK_TEST(a_receive_needs_a_writable_buffer),
		LINK_TEST(an_iova_replaces_the_address),
		LINK_TEST(registration_checks_what_pinning_would),
		LINK_TEST(an_unmapped_target_gives_an_error_completion),
		LINK_TEST(an_unmapped_source_gives_an_error_completion),
		LINK_TEST(pages_protected_after_registration_are_still_written),
		LINK_TEST(reregistration_takes_effect_at_once),
		LINK_TEST(the_largest_message_arrives_and_a_larger_one_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
