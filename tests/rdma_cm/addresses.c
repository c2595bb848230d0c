/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Binding, and the resolution of addresses and routes. */
#include "support.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/capability.h>
#include <net/if.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void addresses_resolve_to_their_ports(void **state)
{
	static const struct {
		const char *destination, *device, *source;
	} cases[] = {
		{ LOOPBACK, "softhca0", LOOPBACK },	{ "127.0.0.9", "softhca0", LOOPBACK },
		{ "0.0.0.0", "softhca0", LOOPBACK },	{ "::1", "softhca0", "::1" },
		{ "ib:::1", "softhca0", "ib:::1" },	{ IB1, "softhca1", IB1 },
		{ ROCE0, "softhca2", ROCE0 },		{ ROCE1, "softhca3", ROCE1 },
		{ ROCE1_IPV6, "softhca3", ROCE1_IPV6 },
	};

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		struct rdma_cm_id *id = routed(RDMA_PS_TCP, NULL, cases[i].destination);

		assert_port(id, cases[i].device);
		assert_address(rdma_get_local_addr(id), cases[i].source);
		assert_address(rdma_get_peer_addr(id), cases[i].destination);
		assert_int_equal(ntohs(rdma_get_dst_port(id)), SERVICE);
		assert_in_range(ntohs(rdma_get_src_port(id)), 32768, 60999);
	}
}

static void own_addresses_resolve_to_the_first_port(void **state)
{
	char text[INET_ADDRSTRLEN] = "";
	struct ifaddrs *list;

	(void)state;
	assert_int_equal(getifaddrs(&list), 0);
	for (const struct ifaddrs *entry = list; entry && !text[0]; entry = entry->ifa_next) {
		const union address *own = (const union address *)entry->ifa_addr;

		if (own && own->any.sa_family == AF_INET && !(entry->ifa_flags & IFF_LOOPBACK) &&
		    strncmp(entry->ifa_name, "cmtest", strlen("cmtest")) != 0)
			inet_ntop(AF_INET, &own->in.sin_addr, text, sizeof(text));
	}
	freeifaddrs(list);
	if (!text[0])
		skip();

	struct connection connection = connected(NULL, text);

	assert_port(connection.listener, "softhca0");
	assert_port(connection.client, "softhca0");
	assert_address(rdma_get_peer_addr(connection.server), text);
}

static void other_addresses_give_an_error(void **state)
{
	static const char *const cases[][2] = {
		{ NULL, "203.0.113.7" },
		{ NULL, "2001:db8::77" },
		{ NULL, "ib:fe80::77" },
		{ ROCE0, "203.0.113.7" },
	};

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		struct rdma_cm_id *id = new_id(RDMA_PS_TCP);

		resolve_address(id, cases[i][0], cases[i][1]);
		assert_int_equal(expect(id, RDMA_CM_EVENT_ADDR_ERROR).status, -ETIMEDOUT);
	}
}

static void an_id_may_try_again_after_an_address_error(void **state)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);

	(void)state;
	resolve_address(id, NULL, "203.0.113.7");
	expect(id, RDMA_CM_EVENT_ADDR_ERROR);
	resolve_address(id, NULL, ROCE1);
	resolve_route(id);
	assert_port(id, "softhca3");
}

static void only_a_specific_address_binds_to_a_device(void **state)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);

	(void)state;
	assert_refused(rdma_bind_addr(id, address("203.0.113.7", 0)), EADDRNOTAVAIL);
	assert_refused(rdma_bind_addr(id, address("ib:fe80::77", 0)), ENODEV);
	assert_refused(rdma_bind_addr(id, address("ib:" ROCE0_IPV6, 0)), ENODEV);
	assert_refused(rdma_bind_addr(id, address("fe80::a0", 0)), EINVAL);
	assert_int_equal(rdma_bind_addr(id, address(ROCE1, 0)), 0);
	assert_port(id, "softhca3");
	assert_refused(rdma_bind_addr(id, address(ROCE1, 0)), EINVAL);
	assert_refused(rdma_resolve_addr(id, NULL, address(ROCE0_IPV6, 1), 1000), EINVAL);
	assert_null(listening(RDMA_PS_TCP, "0.0.0.0")->verbs);
	assert_port(listening(RDMA_PS_UDP, LOOPBACK), "softhca0");
	assert_refused(rdma_bind_addr(new_id(RDMA_PS_IPOIB), address(ROCE0, 0)), EINVAL);
	assert_refused(rdma_bind_addr(new_id(RDMA_PS_UDP), address(IB0, 0)), EPROTONOSUPPORT);
}

static void a_port_has_one_owner(void **state)
{
	struct rdma_cm_id *owner = listening(RDMA_PS_TCP, ROCE0);
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);

	(void)state;
	assert_refused(rdma_bind_addr(id, address(ROCE0, SERVICE)), EADDRINUSE);
	assert_refused(rdma_bind_addr(id, address("0.0.0.0", SERVICE)), EADDRNOTAVAIL);
	listening(RDMA_PS_TCP, ROCE1);
	listening(RDMA_PS_UDP, ROCE0);
	destroy_id(owner);
	assert_int_equal(rdma_bind_addr(id, address(ROCE0, SERVICE)), 0);
}

static void reuseaddr_shares_a_port_until_one_listens(void **state)
{
	struct rdma_cm_id *ids[] = { new_id(RDMA_PS_TCP), new_id(RDMA_PS_TCP) };
	struct rdma_cm_id *late = new_id(RDMA_PS_TCP);

	(void)state;
	for (size_t i = 0; i < 2; i++) {
		assert_int_equal(set_flag(ids[i], RDMA_OPTION_ID_REUSEADDR, 1), 0);
		assert_int_equal(rdma_bind_addr(ids[i], address(ROCE0, SERVICE)), 0);
	}
	assert_refused(set_flag(ids[0], RDMA_OPTION_ID_REUSEADDR, 0), EINVAL);
	assert_refused(rdma_listen(ids[0], 0), EADDRINUSE);
	destroy_id(ids[1]);
	assert_int_equal(rdma_listen(ids[0], 0), 0);
	assert_int_equal(set_flag(late, RDMA_OPTION_ID_REUSEADDR, 1), 0);
	assert_refused(rdma_bind_addr(late, address(ROCE0, SERVICE)), EADDRINUSE);
}

static void afonly_keeps_the_families_apart(void **state)
{
	struct rdma_cm_id *both = listening(RDMA_PS_TCP, "::");
	struct rdma_cm_id *only = new_id(RDMA_PS_TCP);

	(void)state;
	assert_refused(rdma_bind_addr(new_id(RDMA_PS_TCP), address("0.0.0.0", SERVICE)),
		       EADDRNOTAVAIL);
	requesting(NULL, ROCE0);
	assert_address(rdma_get_local_addr(accepting(both)), ROCE0);
	assert_refused(set_flag(both, RDMA_OPTION_ID_AFONLY, 1), EINVAL);
	destroy_id(both);

	assert_int_equal(set_flag(only, RDMA_OPTION_ID_AFONLY, 1), 0);
	assert_int_equal(rdma_bind_addr(only, address("::", SERVICE)), 0);
	assert_int_equal(rdma_listen(only, 0), 0);
	expect(requesting(NULL, ROCE0), RDMA_CM_EVENT_REJECTED);
	listening(RDMA_PS_TCP, "0.0.0.0");
}

static void low_ports_need_a_capability(void **state)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct held[2];
	struct __user_cap_data_struct fewer[2];
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);

	(void)state;
	assert_int_equal(syscall(SYS_capget, &header, held), 0);
	memcpy(fewer, held, sizeof(held));
	fewer[0].effective &= ~CAP_TO_MASK(CAP_NET_BIND_SERVICE);
	assert_int_equal(syscall(SYS_capset, &header, fewer), 0);
	assert_refused(rdma_bind_addr(id, address(LOOPBACK, 554)), EACCES);
	assert_int_equal(syscall(SYS_capset, &header, held), 0);
	if (held[0].effective != fewer[0].effective)
		assert_int_equal(rdma_bind_addr(id, address(LOOPBACK, 554)), 0);
}

static void assert_gid(const union ibv_gid *gid, const char *text)
{
	char shown[INET6_ADDRSTRLEN];

	assert_string_equal(inet_ntop(AF_INET6, gid, shown, sizeof(shown)), text);
}

static void an_infiniband_route_suits_both_ports(void **state)
{
	const struct ibv_sa_path_rec *path = routed(RDMA_PS_TCP, IB0, IB1)->route.path_rec;

	(void)state;
	assert_gid(&path->sgid, "fe80::a0");
	assert_gid(&path->dgid, "fe80::a1");
	assert_int_equal(ntohs(path->slid), 10);
	assert_int_equal(ntohs(path->dlid), 11);
	assert_int_equal(path->pkey, 0xffff);
	assert_int_equal(path->mtu, IBV_MTU_2048);
	assert_int_equal(path->rate, IBV_RATE_56_GBPS);
	assert_int_equal(path->hop_limit, 0);
}

static void a_roce_route_suits_both_ports(void **state)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);

	(void)state;
	assert_int_equal(set_byte(id, RDMA_OPTION_ID_TOS, 0x68), 0);
	resolve_address(id, ROCE0, ROCE1);
	resolve_route(id);

	const struct ibv_sa_path_rec *path = id->route.path_rec;

	assert_port(id, "softhca2");
	assert_gid(&path->sgid, "::ffff:" ROCE0);
	assert_gid(&path->dgid, "::ffff:" ROCE1);
	assert_gid(&id->route.addr.addr.ibaddr.dgid, "::ffff:" ROCE1);
	assert_int_equal(path->mtu, IBV_MTU_1024);
	assert_int_equal(path->rate, IBV_RATE_25_GBPS);
	assert_int_equal(path->traffic_class, 0x68);
	assert_int_equal(path->hop_limit, 64);
}

static void a_route_needs_a_shared_partition(void **state)
{
	union address source;
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);

	(void)state;
	memcpy(&source, address(IB0, 0), sizeof(source));
	source.ib.sib_pkey = htons(0x8001);
	assert_int_equal(rdma_resolve_addr(id, &source.any, address(IB1, SERVICE), 1000), 0);
	expect(id, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_int_equal(qp_attributes(id, IBV_QPS_INIT, NULL).pkey_index, 1);
	assert_int_equal(rdma_resolve_route(id, 1000), 0);
	assert_int_equal(expect(id, RDMA_CM_EVENT_ROUTE_ERROR).status, -EINVAL);
}

static void steps_must_come_in_order(void **state)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);
	struct rdma_conn_param parameters = { .qp_num = 1 };

	(void)state;
	assert_int_equal(rdma_bind_addr(id, address(ROCE0, 0)), 0);
	assert_refused(rdma_resolve_route(id, 1000), EINVAL);
	resolve_address(id, NULL, ROCE1);
	expect(id, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_refused(rdma_connect(id, &parameters), EINVAL);
	assert_refused(rdma_disconnect(id), EINVAL);
	assert_refused(rdma_reject(id, NULL, 0), EINVAL);
	assert_refused(rdma_listen(id, 0), EINVAL);
	assert_refused(rdma_resolve_route(id, 0), EINVAL);
	assert_refused(rdma_resolve_addr(id, NULL, address(ROCE1, 1), 1000), EINVAL);
}

static void options_are_checked(void **state)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_UDP);

	(void)state;
	assert_refused(set_flag(id, RDMA_OPTION_ID_TOS, 1), EINVAL);
	assert_refused(set_byte(id, RDMA_OPTION_ID_REUSEADDR, 1), EINVAL);
	assert_refused(set_byte(id, RDMA_OPTION_ID_ACK_TIMEOUT, 1), EINVAL);
	assert_refused(set_byte(id, 99, 1), ENOSYS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(addresses_resolve_to_their_ports),
		TEST(own_addresses_resolve_to_the_first_port),
		TEST(other_addresses_give_an_error),
		TEST(an_id_may_try_again_after_an_address_error),
		TEST(only_a_specific_address_binds_to_a_device),
		TEST(a_port_has_one_owner),
		TEST(reuseaddr_shares_a_port_until_one_listens),
		TEST(afonly_keeps_the_families_apart),
		TEST(low_ports_need_a_capability),
		TEST(an_infiniband_route_suits_both_ports),
		TEST(a_roce_route_suits_both_ports),
		TEST(a_route_needs_a_shared_partition),
		TEST(steps_must_come_in_order),
		TEST(options_are_checked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
