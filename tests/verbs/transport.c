/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Connected transports: what arrives, and how a wrong connection ends. */
#include "link.h"

#include <arpa/inet.h>

static void a_scatter_list_arrives_in_order_with_its_immediate(UNUSED_STATE)
{
	struct ibv_sge from[] = { sge_at(a.mr, 0, 3), sge_at(a.mr, 9, 0), sge_at(a.mr, 3, 4997) };
	struct ibv_sge to[] = { sge_at(b.mr, 0, 4000), sge_at(b.mr, 4000, 2000) };
	struct ibv_recv_wr receive = { .wr_id = 7, .sg_list = to, .num_sge = 2 }, *bad;
	struct ibv_send_wr wr = request_for(IBV_WR_SEND_WITH_IMM, from, remote_at(b.mr, 0));
	struct ibv_wc wc;

	link_open(IBV_QPT_RC);
	wr.num_sge = 3;
	wr.imm_data = htonl(0x01020304);
	assert_int_equal(ibv_post_recv(b.qp, &receive, &bad), 0);
	post_request(a.qp, &wr);
	assert_int_equal(expect(&a, IBV_WC_SUCCESS).opcode, IBV_WC_SEND);
	wc = expect(&b, IBV_WC_SUCCESS);
	assert_int_equal(wc.wr_id, 7);
	assert_int_equal(wc.opcode, IBV_WC_RECV);
	assert_int_equal(wc.byte_len, 5000);
	assert_int_equal(wc.qp_num, b.qp->qp_num);
	assert_int_equal(wc.wc_flags, IBV_WC_WITH_IMM);
	assert_int_equal(ntohl(wc.imm_data), 0x01020304);
	assert_memory_equal(a.buffer, b.buffer, 5000);
	assert_true(all_bytes_are(b.buffer + 5000, 1000, 0));
}

static void inline_data_is_taken_at_the_post_and_needs_no_key(UNUSED_STATE)
{
	char text[] = "inline";
	struct ibv_sge sge = { (uintptr_t)text, sizeof(text), 0 };
	struct ibv_send_wr wr = request_for(IBV_WR_SEND, &sge, remote_at(b.mr, 0));

	link_create(IBV_QPT_RC);
	a.attr.rnr_retry = NIC_RNR_FOREVER;
	link_connect();
	wr.send_flags |= IBV_SEND_INLINE;
	post_request(a.qp, &wr);
	text[0] = 'X';
	expect_nothing(&a);
	receive_at_b(64);
	expect(&a, IBV_WC_SUCCESS);
	expect(&b, IBV_WC_SUCCESS);
	assert_string_equal((char *)b.buffer, "inline");
}

static void a_write_with_immediate_takes_a_receive_but_not_its_buffer(UNUSED_STATE)
{
	struct ibv_recv_wr receive = { 0 }, *bad;
	struct ibv_wc wc;

	link_open(IBV_QPT_UC);
	assert_int_equal(ibv_post_recv(b.qp, &receive, &bad), 0);
	send_from_a(IBV_WR_RDMA_WRITE_WITH_IMM, 3000);
	assert_int_equal(expect(&a, IBV_WC_SUCCESS).opcode, IBV_WC_RDMA_WRITE);
	wc = expect(&b, IBV_WC_SUCCESS);
	assert_int_equal(wc.opcode, IBV_WC_RECV_RDMA_WITH_IMM);
	assert_int_equal(wc.byte_len, 3000);
	assert_memory_equal(a.buffer, b.buffer, 3000);
}

static void empty_reads_and_writes_need_no_rkey(UNUSED_STATE)
{
	struct ibv_send_wr wr = { .send_flags = IBV_SEND_SIGNALED, .opcode = IBV_WR_RDMA_WRITE };

	link_open(IBV_QPT_RC);
	post_request(a.qp, &wr);
	expect(&a, IBV_WC_SUCCESS);
	wr.opcode = IBV_WR_RDMA_READ;
	post_request(a.qp, &wr);
	expect(&a, IBV_WC_SUCCESS);
}

static void compare_and_swap_returns_the_old_word_and_swaps_only_on_a_match(UNUSED_STATE)
{
	struct ibv_sge sge = sge_at(a.mr, 0, 8);
	struct ibv_send_wr wr = request_for(IBV_WR_ATOMIC_CMP_AND_SWP, &sge, remote_at(b.mr, 0));
	uint64_t *word = (uint64_t *)b.buffer;

	link_open(IBV_QPT_RC);
	*word = 5;
	wr.wr.atomic.swap = 9;
	for (uint64_t compare = 4; compare <= 5; compare++) {
		wr.wr.atomic.compare_add = compare;
		post_request(a.qp, &wr);
		assert_int_equal(expect(&a, IBV_WC_SUCCESS).byte_len, 8);
		assert_int_equal(*(uint64_t *)a.buffer, 5);
		assert_int_equal(*word, compare == 5 ? 9 : 5);
	}
}

static void expect_silence_from_b(void)
{
	link_connect();
	send_from_a(IBV_WR_RDMA_WRITE, 64);
	expect(&a, IBV_WC_RETRY_EXC_ERR);
	assert_int_equal(state_of(a.qp), IBV_QPS_ERR);
	assert_int_equal(state_of(b.qp), IBV_QPS_RTS);
	assert_true(all_bytes_are(b.buffer, 64, 0));
}

static void misdirect(struct ibv_ah_attr *route)
{
	route->dlid += 100;
	route->grh.dgid.raw[15] ^= 0x55;
}

static void a_wrong_address_runs_out_of_retries(UNUSED_STATE)
{
	link_create(IBV_QPT_RC);
	misdirect(&a.attr.ah_attr);
	expect_silence_from_b();
}

static void a_wrong_return_address_runs_out_of_retries(UNUSED_STATE)
{
	link_create(IBV_QPT_RC);
	misdirect(&b.attr.ah_attr);
	expect_silence_from_b();
}

static void a_wrong_qp_number_runs_out_of_retries(UNUSED_STATE)
{
	link_create(IBV_QPT_RC);
	a.attr.dest_qp_num += 5000;
	expect_silence_from_b();
}

static void a_wrong_psn_runs_out_of_retries(UNUSED_STATE)
{
	link_create(IBV_QPT_RC);
	a.attr.sq_psn = 77;
	expect_silence_from_b();
}

static void an_empty_pkey_runs_out_of_retries(UNUSED_STATE)
{
	struct ibv_port_attr before, after;

	link_create(IBV_QPT_RC);
	MUST(ibv_query_port(b.context, 1, &before));
	if (before.pkey_tbl_len < 2)
		skip();
	a.attr.pkey_index = 1;
	expect_silence_from_b();
	MUST(ibv_query_port(b.context, 1, &after));
	assert_int_equal(after.bad_pkey_cntr - before.bad_pkey_cntr, 1 + a.attr.retry_cnt);
}

static void acknowledgements_to_a_wrong_qp_leave_the_message_delivered_once(UNUSED_STATE)
{
	link_create(IBV_QPT_RC);
	b.attr.dest_qp_num += 5000;
	link_connect();
	receive_at_b(64);
	receive_at_b(64);
	send_from_a(IBV_WR_SEND, 64);
	expect(&a, IBV_WC_RETRY_EXC_ERR);
	expect(&b, IBV_WC_SUCCESS);
	expect_nothing(&b);
}

static void retries_last_as_long_as_the_attributes_say(UNUSED_STATE)
{
	double start;

	link_create(IBV_QPT_RC);
	a.attr.timeout = 12;
	a.attr.retry_cnt = 3;
	end_connect(&a);
	start = seconds_now();
	send_from_a(IBV_WR_SEND, 8);
	expect(&a, IBV_WC_RETRY_EXC_ERR);
	assert_true(seconds_now() - start >= 4 * 4.096e-6 * (1 << 12));
}

static void a_message_sent_before_the_peer_is_ready_is_sent_again(UNUSED_STATE)
{
	link_create(IBV_QPT_RC);
	a.attr.timeout = 16;
	a.attr.retry_cnt = 7;
	end_connect(&a);
	send_from_a(IBV_WR_RDMA_WRITE, 64);
	assert_int_equal(end_move(&b, IBV_QPS_INIT), 0);
	assert_int_equal(end_move(&b, IBV_QPS_RTR), 0);
	expect(&a, IBV_WC_SUCCESS);
	assert_memory_equal(a.buffer, b.buffer, 64);
	expect_event(&b, IBV_EVENT_COMM_EST);
}

static void rnr_retries_run_out_after_their_timers(UNUSED_STATE)
{
	double start;

	link_create(IBV_QPT_RC);
	b.attr.min_rnr_timer = 20; /* 10.24 ms */
	link_connect();
	start = seconds_now();
	send_from_a(IBV_WR_SEND, 8);
	expect(&a, IBV_WC_RNR_RETRY_EXC_ERR);
	assert_true(seconds_now() - start >= 2 * 10.24e-3);
	assert_int_equal(state_of(b.qp), IBV_QPS_RTS);
}

static void different_path_mtus_fail_only_long_messages(UNUSED_STATE)
{
	link_create(IBV_QPT_RC);
	a.attr.path_mtu = IBV_MTU_2048;
	link_connect();
	send_from_a(IBV_WR_RDMA_WRITE, 1024);
	expect(&a, IBV_WC_SUCCESS);
	send_from_a(IBV_WR_RDMA_WRITE, 1025);
	expect(&a, IBV_WC_REM_INV_REQ_ERR);
}

static void a_short_receive_fails_both_ends(UNUSED_STATE)
{
	link_open(IBV_QPT_RC);
	receive_at_b(63);
	receive_at_b(64);
	send_from_a(IBV_WR_SEND, 64);
	expect(&a, IBV_WC_REM_INV_REQ_ERR);
	expect(&b, IBV_WC_LOC_LEN_ERR);
	expect(&b, IBV_WC_WR_FLUSH_ERR);
	assert_int_equal(state_of(b.qp), IBV_QPS_ERR);
}

static void uc_loses_what_it_cannot_deliver_and_goes_on(UNUSED_STATE)
{
	struct ibv_sge sge = sge_at(a.mr, 0, 8);
	struct ibv_send_wr wr = request_for(IBV_WR_RDMA_WRITE, &sge, (struct remote){ 8, 9 });

	link_open(IBV_QPT_UC);
	send_from_a(IBV_WR_SEND, 8);
	expect(&a, IBV_WC_SUCCESS);
	post_request(a.qp, &wr);
	expect(&a, IBV_WC_SUCCESS);
	receive_at_b(64);
	send_from_a(IBV_WR_SEND, 16);
	assert_int_equal(expect(&b, IBV_WC_SUCCESS).byte_len, 16);
}

static void a_local_error_stops_only_the_sends_of_an_unreliable_qp(UNUSED_STATE)
{
	struct ibv_sge sge = sge_at(a.mr, 0, 8);
	struct ibv_send_wr wr = request_for(IBV_WR_SEND, &sge, remote_at(b.mr, 0));

	link_open(IBV_QPT_UC);
	post_receive(a.qp, 0, sge);
	sge.lkey++;
	post_request(a.qp, &wr);
	expect(&a, IBV_WC_LOC_PROT_ERR);
	assert_int_equal(state_of(a.qp), IBV_QPS_SQE);
	expect_nothing(&a);
	qp_set_state(a.qp, IBV_QPS_RTS);
	send_from_a(IBV_WR_RDMA_WRITE, 8);
	expect(&a, IBV_WC_SUCCESS);
}

static void an_unaligned_atomic_fails_both_ends(UNUSED_STATE)
{
	struct ibv_sge sge = sge_at(a.mr, 0, 8);
	struct ibv_send_wr wr = request_for(IBV_WR_ATOMIC_FETCH_AND_ADD, &sge, remote_at(b.mr, 4));

	need_extension(); /* Soft-RoCE's provider refuses the post */
	link_open(IBV_QPT_RC);
	post_request(a.qp, &wr);
	expect(&a, IBV_WC_REM_INV_REQ_ERR);
	expect_event(&b, IBV_EVENT_QP_REQ_ERR);
	assert_true(all_bytes_are(b.buffer, 16, 0));
}

static void a_read_needs_initiator_depth(UNUSED_STATE)
{
	link_create(IBV_QPT_RC);
	a.attr.max_rd_atomic = 0;
	link_connect();
	send_from_a(IBV_WR_RDMA_READ, 8);
	expect(&a, IBV_WC_LOC_QP_OP_ERR);
}

static void a_fenced_write_sends_what_the_read_before_it_brought(UNUSED_STATE)
{
	struct ibv_sge sge = sge_at(a.mr, 0, 64);
	struct ibv_send_wr read = request_for(IBV_WR_RDMA_READ, &sge, remote_at(b.mr, 0));
	struct ibv_send_wr write = request_for(IBV_WR_RDMA_WRITE, &sge, remote_at(b.mr, 64));

	link_open(IBV_QPT_RC);
	pattern_fill(b.buffer, 64, 2);
	read.next = &write;
	write.send_flags |= IBV_SEND_FENCE;
	post_request(a.qp, &read);
	assert_int_equal(expect(&a, IBV_WC_SUCCESS).opcode, IBV_WC_RDMA_READ);
	assert_int_equal(expect(&a, IBV_WC_SUCCESS).opcode, IBV_WC_RDMA_WRITE);
	assert_true(pattern_matches(b.buffer + 64, 64, 2));
}

static void with_no_timeout_a_lost_request_waits_to_be_flushed(UNUSED_STATE)
{
	link_create(IBV_QPT_RC);
	a.attr.timeout = 0;
	end_connect(&a);
	send_from_a(IBV_WR_RDMA_WRITE, 8);
	expect_nothing(&a);
	qp_set_state(a.qp, IBV_QPS_ERR);
	expect(&a, IBV_WC_WR_FLUSH_ERR);
}

int run_transport(void)
{
	const struct CMUnitTest tests[] = {
		LINK_TEST(a_scatter_list_arrives_in_order_with_its_immediate),
		LINK_TEST(inline_data_is_taken_at_the_post_and_needs_no_key),
		LINK_TEST(a_write_with_immediate_takes_a_receive_but_not_its_buffer),
		LINK_TEST(empty_reads_and_writes_need_no_rkey),
		LINK_TEST(compare_and_swap_returns_the_old_word_and_swaps_only_on_a_match),
		LINK_TEST(a_wrong_address_runs_out_of_retries),
		LINK_TEST(a_wrong_return_address_runs_out_of_retries),
		LINK_TEST(a_wrong_qp_number_runs_out_of_retries),
		LINK_TEST(a_wrong_psn_runs_out_of_retries),
		LINK_TEST(an_empty_pkey_runs_out_of_retries),
		LINK_TEST(acknowledgements_to_a_wrong_qp_leave_the_message_delivered_once),
		LINK_TEST(retries_last_as_long_as_the_attributes_say),
		LINK_TEST(a_message_sent_before_the_peer_is_ready_is_sent_again),
		LINK_TEST(rnr_retries_run_out_after_their_timers),
		LINK_TEST(different_path_mtus_fail_only_long_messages),
		LINK_TEST(a_short_receive_fails_both_ends),
		LINK_TEST(uc_loses_what_it_cannot_deliver_and_goes_on),
		LINK_TEST(a_local_error_stops_only_the_sends_of_an_unreliable_qp),
		LINK_TEST(an_unaligned_atomic_fails_both_ends),
		LINK_TEST(a_read_needs_initiator_depth),
		LINK_TEST(a_fenced_write_sends_what_the_read_before_it_brought),
		LINK_TEST(with_no_timeout_a_lost_request_waits_to_be_flushed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
