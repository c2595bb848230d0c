/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* UD: headers, keys, sizes and multicast. */
#include "link.h"

#define MLID 0xc001

static const union ibv_gid group = { .raw = { 0xff, 0x0e, [15] = 1 } };

static void send_datagram(const struct end *from, struct ibv_ah *ah, uint32_t qp_num, uint32_t qkey,
			  size_t length)
{
	struct ibv_sge sge = sge_at(from->mr, 0, length);
	struct ibv_send_wr wr = request_for(IBV_WR_SEND, &sge, (struct remote){ 0 });

	wr.wr.ud.ah = ah;
	wr.wr.ud.remote_qpn = qp_num;
	wr.wr.ud.remote_qkey = qkey;
	post_request(from->qp, &wr);
}

static void send_along(struct ibv_ah_attr route, uint32_t qp_num, uint32_t qkey, size_t length,
		       enum ibv_wc_status status)
{
	struct ibv_ah *ah = MUST_GET(ibv_create_ah(a.pd, &route));

	send_datagram(&a, ah, qp_num, qkey, length);
	expect(&a, status);
	MUST(ibv_destroy_ah(ah));
}

static void send_and_answer(struct ibv_ah_attr route)
{
	struct ibv_ah *back;
	struct ibv_wc wc;

	receive_at_b(GRH + 100);
	send_along(route, b.qp->qp_num, QKEY, 100, IBV_WC_SUCCESS);
	wc = expect(&b, IBV_WC_SUCCESS);
	assert_int_equal(wc.byte_len, GRH + 100);
	assert_int_equal(wc.src_qp, a.qp->qp_num);
	assert_int_equal(wc.wc_flags, route.is_global ? IBV_WC_GRH : 0);
	assert_memory_equal(b.buffer + GRH, a.buffer, 100);

	back = MUST_GET(ibv_create_ah_from_wc(b.pd, &wc, (struct ibv_grh *)b.buffer, 1));
	post_receive(a.qp, 0, sge_at(a.mr, 4096, GRH + 8));
	send_datagram(&b, back, wc.src_qp, QKEY, 8);
	expect(&b, IBV_WC_SUCCESS);
	expect(&a, IBV_WC_SUCCESS);
	MUST(ibv_destroy_ah(back));
}

static void a_completion_tells_the_way_back_for_every_kind_of_address(UNUSED_STATE)
{
	struct ibv_ah_attr route = route_to(&b);
	struct ibv_gid_entry entry;

	link_open(IBV_QPT_UD);
	send_and_answer(route);
	route.is_global = 1;
	for (uint8_t i = 0; !ibv_query_gid_ex(b.context, 1, i, &entry, 0); i++) {
		route.grh = (struct ibv_global_route){ entry.gid, .sgid_index = i, .hop_limit = 9 };
		/* libibverbs cannot answer RoCE v1 between IPv4-mapped GIDs. */
		if (entry.gid_type != IBV_GID_TYPE_ROCE_V1 || entry.gid.global.subnet_prefix)
			send_and_answer(route);
	}
}

static void a_wrong_qkey_is_dropped_and_counted(UNUSED_STATE)
{
	struct ibv_port_attr before, after;

	link_open(IBV_QPT_UD);
	receive_at_b(GRH + 8);
	MUST(ibv_query_port(b.context, 1, &before));
	send_along(route_to(&b), b.qp->qp_num, QKEY + 1, 8, IBV_WC_SUCCESS);
	expect_nothing(&b);
	MUST(ibv_query_port(b.context, 1, &after));
	assert_int_equal(after.qkey_viol_cntr - before.qkey_viol_cntr, 1);
	send_along(route_to(&b), b.qp->qp_num, 0x80000000, 8, IBV_WC_SUCCESS);
	expect(&b, IBV_WC_SUCCESS);
}

static void a_datagram_with_no_receive_is_gone(UNUSED_STATE)
{
	link_open(IBV_QPT_UD);
	send_along(route_to(&b), b.qp->qp_num, QKEY, 8, IBV_WC_SUCCESS);
	receive_at_b(GRH + 8);
	expect_nothing(&b);
}

static void a_datagram_cannot_exceed_the_mtu(UNUSED_STATE)
{
	link_open(IBV_QPT_UD);
	send_along(route_to(&b), b.qp->qp_num, QKEY, 4097, IBV_WC_LOC_LEN_ERR);
	assert_int_equal(state_of(a.qp), IBV_QPS_SQE);
}

static void a_receive_needs_room_for_the_grh(UNUSED_STATE)
{
	link_open(IBV_QPT_UD);
	receive_at_b(100);
	send_along(route_to(&b), b.qp->qp_num, QKEY, 100, IBV_WC_SUCCESS);
	expect(&b, IBV_WC_LOC_LEN_ERR);
}

static void a_roce_address_needs_a_gid_that_exists(UNUSED_STATE)
{
	struct ibv_ah_attr route = route_to(&b);

	route.is_global = 1;
	route.grh.sgid_index = 31;
	assert_null(ibv_create_ah(a.pd, &route));
	route.is_global = 0;
	if (is_roce())
		assert_null(ibv_create_ah(a.pd, &route));
}

/* Returns a's handle for the group. */
static struct ibv_ah *open_with_both_in_group(void)
{
	struct ibv_ah_attr route = route_to(&b);

	link_open(IBV_QPT_UD);
	route.is_global = 1;
	route.dlid = MLID;
	route.grh.dgid = group;
	MUST(ibv_attach_mcast(a.qp, &group, MLID));
	MUST(ibv_attach_mcast(b.qp, &group, MLID));
	return MUST_GET(ibv_create_ah(a.pd, &route));
}

static void a_multicast_reaches_each_member_once(UNUSED_STATE)
{
	struct ibv_ah *ah = open_with_both_in_group();

	MUST(ibv_attach_mcast(b.qp, &group, MLID));
	assert_int_equal(ibv_destroy_qp(b.qp), EBUSY);

	post_receive(a.qp, 0, sge_at(a.mr, 4096, GRH + 8));
	receive_at_b(GRH + 8);
	receive_at_b(GRH + 8);
	send_datagram(&a, ah, 0xffffff, QKEY, 8);
	assert_int_equal(expect(&a, IBV_WC_SUCCESS).opcode, IBV_WC_RECV);
	assert_int_equal(expect(&a, IBV_WC_SUCCESS).opcode, IBV_WC_SEND);
	expect(&b, IBV_WC_SUCCESS);
	assert_memory_equal(b.buffer + GRH, a.buffer, 8);

	MUST(ibv_detach_mcast(a.qp, &group, MLID));
	MUST(ibv_detach_mcast(b.qp, &group, MLID));
	assert_int_equal(ibv_detach_mcast(b.qp, &group, MLID), EINVAL);
	send_datagram(&a, ah, 0xffffff, QKEY, 8);
	expect(&a, IBV_WC_SUCCESS);
	expect_nothing(&b);
	MUST(ibv_destroy_ah(ah));
}

static void a_fault_strikes_any_member_of_a_group(UNUSED_STATE)
{
	struct ibv_ah *ah = open_with_both_in_group();

	softhca("fault softhca1 rnr --after 1");
	for (size_t length = 1; length <= 3; length++) {
		post_receive(a.qp, 0, sge_at(a.mr, 4096, GRH + 8));
		receive_at_b(GRH + 8);
		send_datagram(&a, ah, 0xffffff, QKEY, length);
		assert_int_equal(expect(&a, IBV_WC_SUCCESS).byte_len, GRH + length);
		expect(&a, IBV_WC_SUCCESS);
	}
	assert_int_equal(expect(&b, IBV_WC_SUCCESS).byte_len, GRH + 1);
	assert_int_equal(expect(&b, IBV_WC_SUCCESS).byte_len, GRH + 3);
	MUST(ibv_detach_mcast(a.qp, &group, MLID));
	MUST(ibv_detach_mcast(b.qp, &group, MLID));
	MUST(ibv_destroy_ah(ah));
}

int run_datagram(void)
{
	const struct CMUnitTest tests[] = {
		LINK_TEST(a_completion_tells_the_way_back_for_every_kind_of_address),
		LINK_TEST(a_wrong_qkey_is_dropped_and_counted),
		LINK_TEST(a_datagram_with_no_receive_is_gone),
		LINK_TEST(a_datagram_cannot_exceed_the_mtu),
		LINK_TEST(a_receive_needs_room_for_the_grh),
		LINK_TEST(a_roce_address_needs_a_gid_that_exists),
		LINK_TEST(a_multicast_reaches_each_member_once),
		LINK_TEST(a_fault_strikes_any_member_of_a_group),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
