/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The UDP port space: looking up a service, and multicast. */
#include "support.h"

#include <arpa/inet.h>

#define GROUP "239.1.2.3"

enum {
	LOOKUP_UNSUPPORTED = 1,
	LOOKUP_REJECTED = 2
};

static struct rdma_cm_id *looking_up(const char *source, const char *destination)
{
	struct rdma_cm_id *id = routed(RDMA_PS_UDP, source, destination);
	struct rdma_conn_param parameters = { .private_data = "ask", .private_data_len = 4 };

	add_qp(id);
	assert_int_equal(rdma_connect(id, &parameters), 0);
	return id;
}

static void a_lookup_leads_to_the_services_queue_pair(void **state)
{
	static const char *const cases[][2] = {
		{ NULL, LOOPBACK },
		{ ROCE0, ROCE1 },
		{ ROCE1_IPV6, ROCE0_IPV6 },
	};
	struct rdma_conn_param parameters = { .private_data = "tell", .private_data_len = 5 };

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		struct rdma_cm_id *listener = listening(RDMA_PS_UDP, cases[i][1]);
		struct rdma_cm_id *client = looking_up(cases[i][0], cases[i][1]);
		struct event request = expect(listener, RDMA_CM_EVENT_CONNECT_REQUEST);

		assert_int_equal(request.data_size, 180);
		assert_string_equal((const char *)request.data, "ask");
		add_qp(request.id);
		assert_int_equal(rdma_accept(request.id, &parameters), 0);

		struct event reply = expect(client, RDMA_CM_EVENT_ESTABLISHED);

		assert_int_equal(reply.data_size, 136);
		assert_string_equal((const char *)reply.data, "tell");
		assert_int_equal(reply.ud.qkey, RDMA_UDP_QKEY);
		transfer(client, request.id, &reply.ud);
		clean_up(state);
	}
}

static void a_failed_lookup_is_unreachable(void **state)
{
	(void)state;
	listening(RDMA_PS_TCP, LOOPBACK);
	assert_int_equal(expect(looking_up(NULL, LOOPBACK), RDMA_CM_EVENT_UNREACHABLE).status,
			 LOOKUP_UNSUPPORTED);

	struct rdma_cm_id *listener = listening(RDMA_PS_UDP, LOOPBACK);
	struct rdma_cm_id *client = looking_up(NULL, LOOPBACK);

	assert_int_equal(rdma_reject(expect(listener, RDMA_CM_EVENT_CONNECT_REQUEST).id, "no", 3),
			 0);

	struct event reply = expect(client, RDMA_CM_EVENT_UNREACHABLE);

	assert_int_equal(reply.status, LOOKUP_REJECTED);
	assert_string_equal((const char *)reply.data, "no");
}

static struct rdma_cm_id *resolved(enum rdma_port_space space, const char *source,
				   const char *group)
{
	struct rdma_cm_id *id = new_id(space);

	resolve_address(id, source, group);
	expect(id, RDMA_CM_EVENT_ADDR_RESOLVED);
	add_qp(id);
	return id;
}

static struct rdma_ud_param join(struct rdma_cm_id *id, const char *group)
{
	assert_int_equal(rdma_join_multicast(id, address(group, 0), NULL), 0);
	return expect(id, RDMA_CM_EVENT_MULTICAST_JOIN).ud;
}

static void assert_mgid(const struct rdma_ud_param *group, const char *text)
{
	char shown[INET6_ADDRSTRLEN];

	inet_ntop(AF_INET6, &group->ah_attr.grh.dgid, shown, sizeof(shown));
	assert_string_equal(shown, text);
}

static void members_of_a_group_reach_each_other(void **state)
{
	static const struct {
		enum rdma_port_space space;
		const char *sender, *receiver, *group, *mgid;
	} cases[] = {
		{ RDMA_PS_UDP, NULL, NULL, GROUP, "ff12:4001:ffff::f01:203" },
		{ RDMA_PS_IPOIB, NULL, NULL, GROUP, "ff12:401b:ffff::f01:203" },
		{ RDMA_PS_UDP, NULL, NULL, "ff05::1:3", "ff12:6001:ffff::1:3" },
		{ RDMA_PS_UDP, ROCE0, ROCE1, GROUP, "::ffff:" GROUP },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		const char *text = cases[i].group;
		struct rdma_cm_id *sender = resolved(cases[i].space, cases[i].sender, text);
		struct rdma_cm_id *receiver = resolved(cases[i].space, cases[i].receiver, text);
		struct rdma_ud_param group = join(sender, text);

		assert_mgid(&group, cases[i].mgid);
		assert_int_equal(join(receiver, text).ah_attr.dlid, group.ah_attr.dlid);
		transfer(sender, receiver, &group);
		assert_int_equal(rdma_leave_multicast(sender, address(text, 0)), 0);
		assert_int_equal(rdma_leave_multicast(receiver, address(text, 0)), 0);
		clean_up(state);
	}
}

static struct rdma_cm_id *bound(enum rdma_port_space space, const char *text)
{
	struct rdma_cm_id *id = new_id(space);

	assert_int_equal(rdma_bind_addr(id, address(text, 0)), 0);
	return id;
}

static void each_group_has_a_lid_and_may_get_a_gid(void **state)
{
	struct rdma_cm_id *id = bound(RDMA_PS_UDP, LOOPBACK);
	struct rdma_ud_param named = join(id, GROUP);
	struct rdma_ud_param assigned = join(id, "0.0.0.0");
	char text[INET6_ADDRSTRLEN];

	(void)state;
	assert_in_range(named.ah_attr.dlid, 0xc000, 0xfffe);
	assert_int_not_equal(assigned.ah_attr.dlid, named.ah_attr.dlid);
	inet_ntop(AF_INET6, &assigned.ah_attr.grh.dgid, text, sizeof(text));
	assert_int_equal(join(bound(RDMA_PS_UDP, LOOPBACK), text).ah_attr.dlid,
			 assigned.ah_attr.dlid);
	assert_int_equal(rdma_leave_multicast(id, address(GROUP, 0)), 0);
	assert_int_equal(rdma_leave_multicast(id, address("0.0.0.0", 0)), 0);
}

static void leaving_takes_back_an_unread_join(void **state)
{
	struct rdma_cm_id *id = bound(RDMA_PS_UDP, LOOPBACK);

	(void)state;
	assert_int_equal(rdma_join_multicast(id, address(GROUP, 0), NULL), 0);
	assert_true(readable(id->channel, PATIENCE_MS));
	assert_int_equal(rdma_leave_multicast(id, address(GROUP, 0)), 0);
	assert_false(readable(id->channel, 0));
}

static void joins_are_checked(void **state)
{
	struct rdma_cm_id *id = bound(RDMA_PS_UDP, LOOPBACK);

	(void)state;
	assert_refused(rdma_join_multicast(bound(RDMA_PS_TCP, ROCE0), address(GROUP, 0), NULL),
		       EINVAL);
	assert_refused(rdma_join_multicast(bound(RDMA_PS_UDP, "0.0.0.0"), address(GROUP, 0), NULL),
		       EINVAL);
	assert_refused(rdma_join_multicast(bound(RDMA_PS_UDP, ROCE0), address(ROCE1, 0), NULL),
		       EINVAL);
	assert_int_equal(rdma_join_multicast(id, address(IB1, 0), NULL), 0);
	assert_int_equal(expect(id, RDMA_CM_EVENT_MULTICAST_ERROR).status, -EINVAL);
	assert_int_equal(rdma_leave_multicast(id, address(IB1, 0)), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_lookup_leads_to_the_services_queue_pair),
		TEST(a_failed_lookup_is_unreachable),
		TEST(members_of_a_group_reach_each_other),
		TEST(each_group_has_a_lid_and_may_get_a_gid),
		TEST(leaving_takes_back_an_unread_join),
		TEST(joins_are_checked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
