/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Spellings that mean the same, and mistakes with the message that each gets. */
#include "support.h"

#include <errno.h>
#include <string.h>

static const char *const same[][2] = {
	{ "", "---\n# nothing\n...\n" },
	{ "", "{}" },
	{ "", "version: '1'\ndevices:\n---\n" },
	{ "", "{\"$schema\": \"s.json\", \"version\": 1.0, \"devices\": [{\"ports\": null}]}" },
	{ "without: [port-speed, calc]", "WITHOUT: Port_Speed, CALC" },
	{ PORT("link_layer: infiniband"), PORT("LinkLayer: IB, netdev: none") },
	{ PORT("link_layer: ethernet"), PORT("Link-Layer: RoCE, lid: 0") },
	{ PORT("link_layer: ethernet, gbps: 25"), PORT("gbps: 25GbE") },
	{ PORT("gbps: 2.5"), PORT("GBPS: '2.50 Gb/s'") },
	{ PORT("speed: FDR10, width: 12X"), PORT("speed: fdr-10, width: 12") },
	{ PORT("width: 2X"), PORT("width: 2x") },
	{ PORT("width: 2X"), PORT("width: X2") },
	{ PORT("state: init"), PORT("state: PORT_INIT") },
	{ PORT("lid: 26"), PORT("lid: 0X1a") },
	{ PORT("lid: 10"), PORT("lid: 010") },
	{ PORT("lid: 1024"), PORT("lid: !!str 1_024") },
	{ PORT("mtu: 2048"), PORT("mtu: 2K") },
	{ PORT("pace: true"), PORT("pace: Yes") },
	{ PORT("max_gbps: none"), PORT("max_gbps: 0") },
	{ PORT("members: [{name: a}], bond_mode: active-backup"),
	  PORT("slaves: [a], bond_mode: 1") },
	{ PORT("members: [a], bond_mode: 802.3ad"), PORT("members: [a], bond_mode: LACP") },
	{ PORT("netdev: a, gids: [{index: 0, gid: '::ffff:192.0.2.1', type: roce-v2, netdev: a}]"),
	  PORT("gids: [192.0.2.1], netdev: a") },
	{ PORT("gbps: 1, gids: [{index: 4, gid: 'fe80::1', type: roce-v1}, {index: 5, gid: '::2'}]"),
	  PORT("gbps: 1, gids: [{index: 4, gid: FE80::1, type: IB/RoCE v1},"
	       " {gid: '::2', type: RoCE v2}, none]") },
	{ PORT("netdev: none"), PORT("link_layer: eth, netdev: ~") },
	{ PORT("cap_flags: 0x10002"), PORT("cap_flags: [cm, sm]") },
	{ PORT("cap_flags: [IP_BASED_GIDS]"), PORT("cap_flags: [OTHER_LOCAL_CHANGES_NOTICE]") },
	{ PORT("counters: no-pma"), PORT("counters: N/A (no PMA)") },
	{ DEVICE("node_guid: 0002:c903:00f9:bfa0"), DEVICE("guid: 0x2C90300F9BFA0") },
	{ DEVICE("pci: '0000:3b:00.1'"), DEVICE("pci: 3B:00.1") },
	{ DEVICE("pcie: {speed: 16, width: 8}"), DEVICE("pcie: {speed: Gen4, width: x8}") },
	{ DEVICE("pcie: {speed: 16}"), DEVICE("pcie: {speed: 16.0 GT/s PCIe}") },
	{ DEVICE("board_id: none"), DEVICE("board_id: ''") },
	{ DEVICE("calc: false"), DEVICE("calc: Off") },
	{ DEVICE("limits: {memlock: 65536}"), DEVICE("limits: {memlock: 64 KiB}") },
	{ DEVICE(""), DEVICE("limits: {memlock: unlimited}, calc: true, numa_node: -1") },
	{ "devices: [{ports: [{speed: HDR, mtu: 1024, pace: true}]}]",
	  "x-fast: &fast {speed: HDR, mtu: 256}\n"
	  "x-slow: &slow {speed: SDR, pace: true, state: down}\n"
	  "devices: [{ports: [{MTU: 1024, <<: [*fast, *slow], state: null}]}]" },
};

static void spellings_give_the_same_fabric(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(same); i++) {
		struct model_fabric clean = parse(same[i][0]), other = parse(same[i][1]);

		assert_same_fabric(&clean, &other);
		model_fabric_free(&clean);
		model_fabric_free(&other);
	}
}

static const char *const mistakes[][2] = {
	{ "devices:\n  - ports:\n      - sped: EDR\n",
	  "f.yaml:3:9: unknown key 'sped'; did you mean 'speed'?" },
	{ "devices:\r\n  - ports:\r\n      - speed: HRD\r\n",
	  "f.yaml:3:16: speed: unknown speed 'HRD'; did you mean 'HDR'? (one of: SDR, DDR," },
	{ "devices:\n- name: a\n- name: a\n",
	  "f.yaml:3:9: name: duplicate: the device on line 2 has 'a' too" },
	{ "devices: []\nDevices: []\n",
	  "f.yaml:2:1: duplicate key 'devices'; the first is on line 1" },
	{ "hosts: []\nversion: 2\n", "f.yaml:2:10: version: version 2 needs a newer softhca" },
	{ "version: 1\n# caf\xe9\n\n", "f.yaml:2:7: not UTF-8 or UTF-16 text" },
	{ "devices:\n\t- name: a\n", "f.yaml:2:1: a tab in the indentation" },
	{ "devices: [\n", "f.yaml:2:1: not valid YAML" },
	{ "version: 1\n---\nversion: 1\n", "f.yaml:3:1: a second document" },
	{ "```yaml\nversion: 1\n```\n", "f.yaml:1:1: a Markdown fence" },
	{ "version:\u00a01\ndevices: []\n", "f.yaml:1:1: this text holds a no-break space" },
	{ DEVICE("name: \u201ca\u201d"), "a curly quote" },
	{ "devices:\n- ports:\n  - gbps:\n", "f.yaml:3:10: gbps: the value is missing" },
	{ "version: 0", "knows only version 1" },
	{ "hello", "not a fabric file" },
	{ "devices: &a [*a]", "the alias 'a' names no anchor" },
	{ "devices: !include other.yaml", "unknown tag '!include'" },
	{ "devices: {name: a}", "devices: expected a list" },
	{ "devices: [a]", "expected keys and values" },
	{ "devices:\n- name:a\n", "f.yaml:2:3: 'name:a' is not 'key: value'" },
	{ "devices:\n- name = a\n", "f.yaml:2:3: 'name = a' is not 'key: value'" },
	{ DEVICE("name:a"), "'name:a' is not 'key: value'" },
	{ "[a]: b", "expected a single value" },
	{ "without: [netlnk]", "did you mean 'netlink'?" },
	{ DEVICE("speed: EDR"),
	  "unknown key 'speed' here; did you mean to put it in an item of 'ports'?" },
	{ DEVICE("limits: {max_sge: 4}, calc: {max_vector_count: 8}"), "is above max_sge" },
	{ DEVICE("board: x"), "did you mean 'board_id'?" },
	{ DEVICE("name: ../../x"), "holds a '/'" },
	{ DEVICE("name: .."), "can't be a name" },
	{ DEVICE("name: ''"), "can't be a name" },
	{ DEVICE("host: a/b"), "holds a '/'" },
	{ DEVICE("name: \"a\\e[31m\""), "control character" },
	{ DEVICE("name: \"a\\u009b31m\""), "control character" },
	{ DEVICE("name: \"a\\0b\""), "control character" },
	{ DEVICE("fw_ver: \"1\\n2\""), "control character" },
	{ DEVICE("name: a123456789012345678901234567890123456789012345678901234567890123"),
	  "longer than 63 bytes" },
	{ DEVICE("node_guid: 0200:5eff:fe00"), "not a GUID" },
	{ DEVICE("node_guid: 0x0"), "can't be zero" },
	{ "devices: [{guid: 0x1}, {guid: 0000:0000:0000:0001}]", "node_guid: duplicate" },
	{ "devices: [{pci: '17:00.0'}, {pci: '0000:17:00.0'}]", "pci: duplicate" },
	{ DEVICE("pci: '0000:17:20.0'"), "not a PCI address" },
	{ DEVICE("pcie: {speed: 32, max_speed: 16}"), "speed is above max_speed" },
	{ DEVICE("pcie: {speed: 25}"), "unknown speed in GT/s '25'" },
	{ DEVICE("pcie: {width: 3}"), "unknown number of lanes '3'" },
	{ DEVICE("limits: {max_sge: 0}"), "max_sge: '0' is not a whole number from 1 to" },
	{ DEVICE("limits: {max_qp: -1}"), "not a whole number" },
	{ DEVICE("limits: {max_qp: 1.000}"), "not a whole number" },
	{ DEVICE("limits: {max_qp: 18446744073709551617}"), "not a whole number" },
	{ DEVICE("limits: {memlock: 17179869184G}"), "not a size" },
	{ DEVICE("limits: {memlock: 1.5G}"), "not a size" },
	{ DEVICE("calc: {ops: [xro]}"), "did you mean 'xor'?" },
	{ DEVICE("cap_flags: [XRD]"), "did you mean 'XRC'?" },
	{ DEVICE("ports: []"), "the list is empty" },
	{ PORT("link_layer: infinband"), "did you mean 'infiniband'?" },
	{ PORT("width: 3"), "unknown width '3'" },
	{ PORT("width: 1.2X"), "not a width" },
	{ PORT("speed: 100"), "an Ethernet rate goes in 'gbps'" },
	{ PORT("speed: EDR, speed_code: 3"), "not both" },
	{ PORT("pace: -1"), "unknown value '-1'" },
	{ PORT("mtu: 1500"), "did you mean '1024'?" },
	{ PORT("gbps: 0"), "not a number of Gb/s" },
	{ PORT("gbps: '2,5'"), "not a number of Gb/s" },
	{ PORT("gbps: 12 GB/s"), "not a number of Gb/s" },
	{ PORT("gbps: 100000"), "not a number of Gb/s" },
	{ PORT("lid: 0xc000"), "from 0 to 49151" },
	{ PORT("gid_tbl_len: 0"), "only an Ethernet port can do without" },
	{ PORT("gid_tbl_len: x, gids: [{index: 40, gid: '::1'}]"), "gid_tbl_len: 'x'" },
	{ PORT("link_layer: ethrnet, gids: [192.0.2.1]"), "did you mean 'ethernet'?" },
	{ PORT("membrs: [a], bond_mode: lacp"), "did you mean 'members'?" },
	{ PORT("lid: 6, lmc: 2"), "a multiple of 4" },
	{ DEVICE("name: a, ports: [{lid: 4, lmc: 1}, {lid: 5}]"), "LID 5 is already in use, on a" },
	{ PORT("link_layer: ib, gbps: 100"), "gbps: only an Ethernet port has it" },
	{ PORT("link_layer: roce, lid: 7"), "lid: only an InfiniBand port has it" },
	{ PORT("gbps: 100, members: [a]"), "a bond's rate follows its members" },
	{ PORT("bond_mode: 802.3ad"), "a bond needs 'members'" },
	{ PORT("members: [a], bond_mode: active-bakup"), "did you mean 'active-backup'?" },
	{ PORT("members: [a, a]"), "duplicate: 'a'" },
	{ PORT("netdev: a, members: [a]"), "duplicate: 'a'" },
	{ DEVICE("ports: [{members: [a]}, {netdev: a}]"), "duplicate: 'a'" },
	{ PORT("addresses: [192.0.2]"), "not an address, such as 192.0.2.1/24" },
	{ PORT("addresses: [127.0.0.1]"), "wildcard, loopback or multicast" },
	{ PORT("addresses: [192.0.2.1/33]"), "from 1 to 32" },
	{ PORT("addresses: [192.0.2.1/8, 192.0.2.1]"), "duplicate: the port has 192.0.2.1" },
	{ PORT("netdev: none, addresses: [192.0.2.1]"), "need an interface" },
	{ DEVICE("ports: [{link_layer: infiniband, netdev: a}, {netdev: a}]"),
	  "an IPoIB interface" },
	{ PORT("netdev: a b"), "holds a space" },
	{ PORT("netdev: a123456789012345"), "longer than 15 bytes" },
	{ PORT("pkeys: [ffff]"), "from 0x0 to 0xffff" },
	{ PORT("pkeys: [1, 2], pkey_tbl_len: 1"), "don't fit" },
	{ PORT("gids: [{index: 32, gid: '::1'}]"), "slot 32 is past the table" },
	{ PORT("gids: ['::1', {index: 0, gid: '::2'}]"), "duplicate: slot 0" },
	{ PORT("gids: [{index: 1}]"), "needs a 'gid'" },
	{ PORT("gids: [192.0.2.1]"), "needs a port whose link_layer is ethernet" },
	{ PORT("gids: [{gid: '::1', type: v2}]"), "needs a port whose link_layer is ethernet" },
	{ PORT("gbps: 1, gids: [{gid: '::1', type: ib}]"), "are 'roce-v1' or 'roce-v2'" },
	{ PORT("gbps: 1, gids: [192.0.2.256]"), "not an IPv4 or IPv6 address" },
	{ PORT("gids: ['ff02::1']"), "multicast" },
	{ PORT("counters: {link_down: 1}"), "did you mean 'link_downed'?" },
};

static void refuse(const char *text)
{
	struct model_fabric fabric;

	forget_messages();
	assert_int_equal(fabric_file_parse("f.yaml", text, strlen(text), &fabric, keep_message),
			 -EINVAL);
	assert_null(fabric.devices);
}

static void a_mistake_gets_one_message(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
		refuse(mistakes[i][0]);
		assert_contains(messages, mistakes[i][1]);
		assert_int_equal(strncmp(messages, "f.yaml:", 7), 0);
		assert_in_range(messages[7], '1', '9');
		assert_null(strstr(messages, "\nf.yaml:"));
	}
}

static void all_mistakes_are_named_once_in_order(void **state)
{
	(void)state;
	refuse("x-port: &port {lmc: 9}\n"
	       "devices:\n"
	       "- ports: [*port, *port, {pkeys: [x, 1, y]}]\n"
	       "  limits: {max_qp: 9999999, max_cq: -1}\n"
	       "  nmae: a\n"
	       "- ports: [{netdve: a, gids: [192.0.2.1, 192.0.2.256]}]\n"
	       "without: [calk]\n");
	assert_string_equal(
		messages, "f.yaml:1:21: lmc: '9' is not a whole number from 0 to 7\n"
			  "f.yaml:3:34: pkeys: 'x' is not a number from 0x0 to 0xffff\n"
			  "f.yaml:3:40: pkeys: 'y' is not a whole number from 0 to 65535\n"
			  "f.yaml:4:37: max_cq: '-1' is not a whole number from 0 to 4294967295\n"
			  "f.yaml:5:3: unknown key 'nmae'; did you mean 'name'?\n"
			  "f.yaml:6:12: unknown key 'netdve'; did you mean 'netdev'?\n"
			  "f.yaml:6:41: gids: '192.0.2.256' is not an IPv4 or IPv6 address\n"
			  "f.yaml:7:11: without: unknown interface 'calk'; did you mean 'calc'?"
			  " (one of: port-speed, gid-ioctl, netlink, ioctl, calc, copy-on-fork)\n");
}

static void only_a_near_word_is_suggested(void **state)
{
	static const char *const far[] = {
		DEVICE("colour: red"), DEVICE("limits: {max_ee: 0}"),
		PORT("invalid: 1"),    PORT("state: broken"),
		PORT("width: 3"),      PORT("mtu: jumbo"),
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(far); i++) {
		refuse(far[i]);
		assert_null(strstr(messages, "did you mean"));
		assert_contains(messages, "(one of: ");
	}
}

static void a_limit_that_is_too_high_is_cut_with_a_warning(void **state)
{
	struct model_fabric fabric = parse(DEVICE("limits: {max_mr: 16777216, max_sge: 33}"));

	(void)state;
	assert_string_equal(
		messages,
		"warning: test:1:29: max_mr: 16777216 is above the emulator's highest; using 262144\n"
		"warning: test:1:48: max_sge: 33 is above the emulator's highest; using 32\n");
	assert_int_equal(fabric.devices->limits.max_mr, 262144);
	assert_int_equal(fabric.devices->limits.max_sge_rd, 32);
	model_fabric_free(&fabric);
}

static void unreadable_files_are_named(void **state)
{
	struct model_fabric fabric;

	(void)state;
	forget_messages();
	assert_int_equal(read_file("/no/such.yaml", &fabric, keep_message), -ENOENT);
	assert_string_equal(messages, "/no/such.yaml: No such file or directory\n");
	assert_int_equal(read_file("/", &fabric, keep_message), -EISDIR);
	assert_int_equal(read_file("/dev/zero", &fabric, keep_message), -EFBIG);
	assert_contains(messages, "32 MiB");
}

static void without_lists_add_up(void **state)
{
	uint32_t without = MODEL_WITHOUT_CALC;
	char error[256];

	(void)state;
	assert_int_equal(model_parse_without("Netlink, gid_ioctl", &without, error, sizeof(error)),
			 0);
	assert_int_equal(model_parse_without("ioctl,portsped", &without, error, sizeof(error)),
			 -EINVAL);
	assert_contains(error, "did you mean 'port-speed'?");
	assert_int_equal(without,
			 MODEL_WITHOUT_CALC | MODEL_WITHOUT_NETLINK | MODEL_WITHOUT_GID_IOCTL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(spellings_give_the_same_fabric),
		cmocka_unit_test(a_mistake_gets_one_message),
		cmocka_unit_test(all_mistakes_are_named_once_in_order),
		cmocka_unit_test(only_a_near_word_is_suggested),
		cmocka_unit_test(a_limit_that_is_too_high_is_cut_with_a_warning),
		cmocka_unit_test(unreadable_files_are_named),
		cmocka_unit_test(without_lists_add_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
