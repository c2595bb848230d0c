/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What version1.yaml means, which no later release may change. */
#include "support.h"

static struct model_fabric fabric;

static int set_up(void **state)
{
	int result = read_file(VERSION1_FILE, &fabric, keep_message);

	(void)state;
	if (result)
		print_error("%s", messages);
	return result;
}

static int tear_down(void **state)
{
	(void)state;
	model_fabric_free(&fabric);
	return 0;
}

static void identity(void **state)
{
	const struct model_device *device = &fabric.devices[0];

	(void)state;
	assert_int_equal(fabric.without, 31);
	assert_int_equal(fabric.device_count, 2);
	assert_string_equal(device->name, "mlx5_0");
	assert_string_equal(device->host, "node1");
	assert_false(device->present);
	assert_int_equal(device->node_guid, 0x0002c90300f9bfa0);
	assert_int_equal(device->sys_image_guid, 0x0002c90300f9bfa3);
	assert_string_equal(device->node_desc, "node1 HCA-1");
	assert_int_equal(device->vendor_id, 0x2c9);
	assert_int_equal(device->vendor_part_id, 4123);
	assert_int_equal(device->hw_ver, 0xa0);
	assert_string_equal(device->fw_ver, "20.10");
	assert_string_equal(device->board_id, "MT_0000000223");
	assert_string_equal(device->hca_type, "MT4123");
	assert_int_equal(device->cap_flags, 0x400000c00);
	assert_string_equal(fabric.devices[1].board_id, "");
}

static void pci(void **state)
{
	const struct model_pci *function = &fabric.devices[0].pci;

	(void)state;
	assert_string_equal(function->address, "0000:3b:00.1");
	assert_int_equal(function->vendor, 0x15b3);
	assert_int_equal(function->device, 0x101b);
	assert_int_equal(function->numa_node, 1);
	assert_int_equal(function->link_mts, 8000);
	assert_int_equal(function->link_width, 4);
	assert_int_equal(function->max_link_mts, 16000);
	assert_int_equal(function->max_link_width, 16);
	assert_int_equal(fabric.devices[1].pci.link_mts, 0);
}

static void limits_and_calc(void **state)
{
	const struct model_limits *limits = &fabric.devices[0].limits;
	const struct model_calc *calc = &fabric.devices[0].calc;
	const uint32_t counting[] = {
		limits->max_qp_wr,
		limits->max_cq,
		limits->max_cqe,
		limits->max_mr,
		limits->max_mw,
		limits->max_pd,
		limits->max_ah,
		limits->max_res_rd_atom,
		limits->max_srq,
		limits->max_srq_wr,
		limits->max_mcast_grp,
		limits->max_mcast_qp_attach,
		limits->max_total_mcast_qp_attach,
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(counting); i++)
		assert_int_equal(counting[i], 101 + i);
	assert_int_equal(limits->max_mr_size, 1 << 30);
	assert_int_equal(limits->memlock, 65536);
	assert_int_equal(limits->max_qp, 1024);
	assert_int_equal(limits->max_sge, 30);
	assert_int_equal(limits->max_sge_rd, 29);
	assert_int_equal(limits->max_srq_sge, 28);
	assert_int_equal(limits->max_qp_rd_atom, 16);
	assert_int_equal(limits->max_qp_init_rd_atom, 8);
	assert_true(calc->enabled);
	assert_false(calc->matrix);
	assert_int_equal(calc->max_vector_count, 8);
	assert_int_equal(calc->max_chunk_size, 4096);
	assert_int_equal(calc->op_cap, 0x22);
	assert_false(fabric.devices[1].calc.enabled);
}

static void infiniband_ports(void **state)
{
	const struct model_port *ports = fabric.devices[0].ports;

	(void)state;
	assert_int_equal(ports[0].link_layer, MODEL_INFINIBAND);
	assert_int_equal(model_port_effective_mbps(&ports[0]), 168000);
	assert_int_equal(ports[0].state, MODEL_PORT_ARMED);
	assert_int_equal(ports[0].lid, 8);
	assert_int_equal(ports[0].lmc, 2);
	assert_int_equal(ports[0].sm_lid, 3);
	assert_int_equal(ports[0].sm_sl, 4);
	assert_int_equal(ports[0].mtu, 2048);
	assert_int_equal(ports[0].cap_flags, 0x10002);
	assert_int_equal(ports[0].pkey_count, 4);
	assert_int_equal(ports[0].pkeys[0], 0x7fff);
	assert_int_equal(ports[0].pkeys[1], 0x8001);
	assert_false(ports[0].gids[0].used);
	assert_gid(&ports[0].gids[1], "fec0::7", MODEL_GID_IB, "");
	for (size_t i = 0; i < MODEL_MULTICAST_RCV_PACKETS; i++)
		assert_int_equal(ports[0].counters.start[i], i + 1);
	assert_int_equal(ports[0].counters.missing, 1 << MODEL_MULTICAST_RCV_PACKETS);

	assert_int_equal(ports[1].speed, 512);
	assert_int_equal(model_port_phys_state(&ports[1]), 3);
	assert_true(ports[1].counters.no_pma);
}

static void ethernet_ports(void **state)
{
	const struct model_port *ports = fabric.devices[1].ports;

	(void)state;
	assert_int_equal(ports[0].link_layer, MODEL_ETHERNET);
	assert_int_equal(ports[0].bond_mode, 2);
	assert_string_equal(ports[0].members[2].name, "eth2");
	assert_int_equal(ports[0].members[2].mbps, 25000);
	assert_int_equal(model_port_link_mbps(&ports[0]), 200000);
	assert_int_equal(model_port_effective_mbps(&ports[0]), 150000);
	assert_true(ports[0].pace);
	assert_int_equal(ports[0].gid_count, 8);
	assert_gid(&ports[0].gids[0], "fe80::1", MODEL_GID_ROCE_V1, "bond0");
	assert_false(ports[0].gids[1].used);
	assert_gid(&ports[0].gids[5], "192.0.2.1", MODEL_GID_ROCE_V2, "eth7");
	assert_gid(&ports[0].gids[7], "192.0.2.2", MODEL_GID_ROCE_V2, "");

	assert_string_equal(ports[1].netdev, "eth3");
	assert_int_equal(model_port_effective_mbps(&ports[1]), 2500);
	assert_int_equal(ports[1].counters.missing, MODEL_ALL_COUNTERS);
	assert_int_equal(ports[1].address_count, 1);
	assert_int_equal(ports[1].addresses[0].prefix, 25);
	assert_memory_equal(ports[1].addresses[0].raw + 12, "\xc6\x33\x64\x03", 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(identity),	   cmocka_unit_test(pci),
		cmocka_unit_test(limits_and_calc), cmocka_unit_test(infiniband_ports),
		cmocka_unit_test(ethernet_ports),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
