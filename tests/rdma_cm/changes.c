/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What ids see when the fabric changes under them. */
#include "support.h"

static void routes_carry_the_ports_rate(void **state)
{
	static const struct {
		const char *setting;
		int code;
	} cases[] = {
		{ "speed=SDR", IBV_RATE_10_GBPS },  { "speed=QDR", IBV_RATE_40_GBPS },
		{ "speed=FDR", IBV_RATE_56_GBPS },  { "speed=HDR", IBV_RATE_200_GBPS },
		{ "speed=NDR", IBV_RATE_400_GBPS }, { "speed=XDR", 23 },
		{ "speed=EDR", IBV_RATE_100_GBPS }, { "width=12X", IBV_RATE_300_GBPS },
		{ "width=1X", IBV_RATE_25_GBPS },   { "width=4X", IBV_RATE_100_GBPS },
	};

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		softhca("set", "softhca0/1", cases[i].setting);
		assert_int_equal(routed(RDMA_PS_TCP, NULL, LOOPBACK)->route.path_rec->rate,
				 cases[i].code);
	}
}

static void loopback_moves_to_the_first_active_port(void **state)
{
	(void)state;
	softhca("set", "softhca0/1", "state=down");
	assert_port(connected(NULL, LOOPBACK).server, "softhca1");
	softhca("set", "softhca0/1", "state=active");
}

static void a_port_that_is_down_does_not_resolve(void **state)
{
	struct rdma_cm_id *roce = new_id(RDMA_PS_TCP);
	struct rdma_cm_id *infiniband = new_id(RDMA_PS_TCP);

	(void)state;
	softhca("set", "softhca1/1", "state=down");
	softhca("set", "softhca3/1", "state=down");
	resolve_address(roce, ROCE0, ROCE1);
	assert_int_equal(expect(roce, RDMA_CM_EVENT_ADDR_ERROR).status, -ETIMEDOUT);
	resolve_address(infiniband, IB0, IB1);
	expect(infiniband, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_int_equal(rdma_resolve_route(infiniband, 1000), 0);
	assert_int_equal(expect(infiniband, RDMA_CM_EVENT_ROUTE_ERROR).status, -ETIMEDOUT);
	softhca("set", "softhca1/1", "state=active");
	softhca("set", "softhca3/1", "state=active");
}

static void a_request_outlasts_a_short_outage(void **state)
{
	struct rdma_cm_id *listener = listening(RDMA_PS_TCP, ROCE1);
	struct rdma_cm_id *client = routed(RDMA_PS_TCP, ROCE0, ROCE1);

	(void)state;
	add_qp(client);
	softhca("set", "softhca3/1", "state=down");
	assert_int_equal(rdma_connect(client, NULL), 0);
	assert_false(readable(listener->channel, 0));
	softhca("set", "softhca3/1", "state=active");
	accepting(listener);
	expect(client, RDMA_CM_EVENT_ESTABLISHED);
}

static void a_long_outage_times_out(void **state)
{
	struct connection ends = connected(ROCE0, ROCE1);
	struct rdma_cm_id *late = routed(RDMA_PS_TCP, ROCE0, ROCE1);

	(void)state;
	add_qp(late);
	softhca("set", "softhca3/1", "state=down");
	assert_int_equal(rdma_connect(late, NULL), 0);
	assert_int_equal(rdma_disconnect(ends.client), 0);
	assert_int_equal(expect(late, RDMA_CM_EVENT_UNREACHABLE).status, -ETIMEDOUT);
	assert_int_equal(expect(ends.client, RDMA_CM_EVENT_DISCONNECTED).status, -ETIMEDOUT);
	assert_false(readable(ends.server->channel, 0));
	softhca("set", "softhca3/1", "state=active");
}

static void a_new_gid_can_be_reached(void **state)
{
	(void)state;
	softhca("set", "softhca3/1", "gid.9=198.51.100.9,roce-v2");

	struct connection ends = connected(ROCE0, "198.51.100.9");

	assert_int_equal(qp_attributes(ends.server, IBV_QPS_RTR, NULL).ah_attr.grh.sgid_index, 9);
	transfer(ends.client, ends.server, NULL);
}

static void an_address_change_reaches_the_ports_ids(void **state)
{
	struct connection ends = connected(ROCE0, ROCE1);

	(void)state;
	softhca("fault", "softhca3/1", "addr-change");
	expect(ends.listener, RDMA_CM_EVENT_ADDR_CHANGE);
	expect(ends.server, RDMA_CM_EVENT_ADDR_CHANGE);
	assert_false(readable(ends.client->channel, 0));
}

static void a_removed_device_tells_its_ids_and_their_peers(void **state)
{
	struct rdma_cm_id *wildcard = listening(RDMA_PS_TCP, "0.0.0.0");
	struct rdma_cm_id *client = requesting(ROCE0, ROCE1);
	struct rdma_cm_id *server = accepting(wildcard);

	(void)state;
	expect(client, RDMA_CM_EVENT_ESTABLISHED);
	expect(server, RDMA_CM_EVENT_ESTABLISHED);
	rdma_destroy_qp(server);
	softhca("set", "softhca3", "present=false");
	expect(server, RDMA_CM_EVENT_DEVICE_REMOVAL);
	expect(client, RDMA_CM_EVENT_DISCONNECTED);
	assert_refused(rdma_disconnect(server), ENXIO);
	assert_false(readable(wildcard->channel, 0));
	destroy_id(server);

	client = new_id(RDMA_PS_TCP);
	resolve_address(client, NULL, ROCE1);
	expect(client, RDMA_CM_EVENT_ADDR_ERROR);

	softhca("set", "softhca3", "present=true");
	client = requesting(ROCE0, ROCE1);
	server = accepting(wildcard);
	expect(client, RDMA_CM_EVENT_ESTABLISHED);
	transfer(client, server, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(routes_carry_the_ports_rate),
		TEST(loopback_moves_to_the_first_active_port),
		TEST(a_port_that_is_down_does_not_resolve),
		TEST(a_request_outlasts_a_short_outage),
		TEST(a_long_outage_times_out),
		TEST(a_new_gid_can_be_reached),
		TEST(an_address_change_reaches_the_ports_ids),
		TEST(a_removed_device_tells_its_ids_and_their_peers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
