/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a file's switches and cables come to, and the mistakes in them. */
#include "model/network.h"
#include "support.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const struct model_port *port_named(const struct model_fabric *fabric, const char *name,
					   uint32_t port)
{
	int node = model_find_node(fabric, "", name, &(struct model_error){ 0 });

	assert_true(node >= 0);
	assert_true(port <= model_node(fabric, node)->port_count);
	return model_port_at(fabric, (struct model_end){ node, port });
}

static void assert_cable(const struct model_fabric *fabric, const char *a, uint32_t a_port,
			 const char *b, uint32_t b_port)
{
	const struct model_port *first = port_named(fabric, a, a_port);
	const struct model_port *second = port_named(fabric, b, b_port);

	assert_ptr_equal(model_port_at(fabric, first->peer), second);
	assert_ptr_equal(model_port_at(fabric, second->peer), first);
	assert_int_equal(first->island, second->island);
	assert_int_equal(first->speed, second->speed);
	assert_int_equal(model_port_state(first), model_port_state(second));
}

static void every_key_means_what_it_says(void **state)
{
	struct model_fabric fabric, again;
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	(void)state;
	assert_int_equal(read_file(NETWORK_FILE, &fabric, keep_message), 0);
	assert_cable(&fabric, "leaf", 5, "spine", 2);
	assert_cable(&fabric, "leaf", 1, "spine", 1);
	assert_cable(&fabric, "leaf", 2, "a:mlx5_0", 1);
	assert_cable(&fabric, "leaf", 3, "b:mlx5_0", 1);
	assert_cable(&fabric, "a:mlx5_0", 2, "b:mlx5_0", 2);
	assert_cable(&fabric, "switch0", 1, "b:mlx5_0", 3);
	assert_int_equal(port_named(&fabric, "leaf", 5)->speed, SOFTHCA_SPEED_FDR);
	assert_int_equal(port_named(&fabric, "leaf", 1)->speed, SOFTHCA_SPEED_NDR);
	assert_int_equal(port_named(&fabric, "leaf", 3)->speed, SOFTHCA_SPEED_QDR);
	assert_int_equal(port_named(&fabric, "leaf", 0)->lid, 40);
	assert_int_equal(port_named(&fabric, "a:mlx5_0", 1)->lid, 0);
	assert_int_equal(model_port_state(port_named(&fabric, "a:mlx5_0", 1)), MODEL_PORT_INIT);
	assert_int_equal(model_port_state(port_named(&fabric, "a:mlx5_0", 3)), MODEL_PORT_DOWN);
	assert_int_equal(model_port_state(port_named(&fabric, "b:mlx5_0", 1)), MODEL_PORT_DOWN);
	assert_int_equal(model_port_state(port_named(&fabric, "b:mlx5_0", 3)), MODEL_PORT_ACTIVE);
	assert_int_not_equal(port_named(&fabric, "a:mlx5_0", 1)->island,
			     port_named(&fabric, "a:mlx5_0", 2)->island);

	assert_int_equal(fabric_file_write(stream, &fabric), 0);
	fclose(stream);
	again = parse(text);
	assert_same_fabric(&fabric, &again);
	free(text);
	model_fabric_free(&again);
	model_fabric_free(&fabric);
}

static void ports_too_many_for_one_switch_get_a_tree(void **state)
{
	struct model_fabric fabric;

	(void)state;
	assert_int_equal(model_fabric_default(&fabric, 254, false), 0);
	assert_int_equal(fabric.switch_count, 1);
	assert_int_equal(fabric.switches->own.lid, 255);
	model_fabric_free(&fabric);

	assert_int_equal(model_fabric_default(&fabric, 255, false), 0);
	assert_int_equal(fabric.switch_count, 3);
	assert_cable(&fabric, "switch0", 254, "softhca252", 1);
	assert_cable(&fabric, "switch0", 1, "switch1", 1);
	assert_cable(&fabric, "switch2", 1, "switch1", 2);
	assert_cable(&fabric, "switch2", 3, "softhca254", 1);
	model_fabric_free(&fabric);
}

static void a_default_guid_is_not_that_of_a_switch(void **state)
{
	struct model_fabric fabric = parse("switches: [{name: a, guid: 0x02005efffe000001}]");

	(void)state;
	assert_int_equal(fabric.switches->device.node_guid, 0x02005efffe000001);
	assert_int_equal(fabric.devices->node_guid, 0x02005efffe000002);
	model_fabric_free(&fabric);
}

#define TWINS "devices: [{name: x, host: a}, {name: x, host: b}]\n"

static const char *const messages_of[][2] = {
	{ "cables: [[a/1]]", "1:10: cables: a cable has two ends" },
	{ "cables: [{speed: EDR}]", "a cable has two ends" },
	{ "cables: [[a/0, b]]", "'a/0' is not NAME or NAME/PORT" },
	{ "cables: [[a/1, a/1]]", "a/1 has a cable already, on line 1" },
	{ "cables:\n- [a/1, b]\n- [c, a/1]", "3:7: cables: a/1 has a cable already, on line 2" },
	{ PORT("switch: a") "\ncables: [[softhca0/1, b]]", "softhca0/1 has a cable already" },
	{ "cables: [[softhca0/2, b]]", "softhca0 has no port 2; its last is 1" },
	{ "switches: [{name: a, ports: 4}]\ncables: [[a/5, b]]", "a has no port 5; its last is 4" },
	{ "switches: [{name: a, ports: 1}]\ncables: [[a, a]]", "a has no free port; it has 1" },
	{ "cables: [[a/255, b]]", "a has no port 255; its last is 254" },
	{ "cables: [['c:x/1', b]]", "no device is 'c:x'" },
	{ TWINS "cables: [[x, s]]", "several hosts have a x; name one, as in 'a:x'" },
	{ "devices: [{name: x, host: a}, {name: x, host: a}]", "duplicate: the device on line 1" },
	{ "devices: [{name: x, host: a}, {name: x}, {name: 'a:x'}]", "is too long or taken" },
	{ "switches: [a, a]", "duplicate: a device or another switch is 'a' too" },
	{ "switches: [softhca0]", "duplicate: a device or another switch is 'softhca0' too" },
	{ "switches: [{ports: 3}]", "a switch needs a 'name'" },
	{ "switches: [{name: a, lid: 7}]\n" PORT("lid: 7"),
	  "LID 7 is already in use, on softhca0" },
	{ "switches: [{name: a, guid: 0x1}]\n" DEVICE("guid: 0x1"), "guid: duplicate" },
	{ "devices: [{ports: [{switch: b}]}, {name: b}]", "join two devices under 'cables'" },
	{ DEVICE("ports: [{switch: a}, {switch: b, gbps: 1}]") "\ncables: [[a, c], [b, c]]",
	  "it would join InfiniBand to Ethernet, between b and c" },
	{ "cables: [{ends: [a, b], state: init}]", "a cable is 'down' or 'active'" },
	{ "subnet_manager: opensm", "unknown subnet manager 'opensm'" },
};

static void each_mistake_is_named(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(messages_of); i++) {
		const char *text = messages_of[i][0];
		struct model_fabric fabric;

		forget_messages();
		assert_int_equal(fabric_file_parse("f", text, strlen(text), &fabric, keep_message),
				 -EINVAL);
		assert_contains(messages, messages_of[i][1]);
	}
}

static void a_cable_to_nowhere_is_warned_of(void **state)
{
	struct model_fabric fabric;

	(void)state;
	forget_messages();
	fabric = parse(PORT("switch: leaf") "\ncables: [[leaf, spien]]");
	assert_string_equal(messages,
			    "warning: test:2:17: cables: the cable leads nowhere, since nothing "
			    "else names 'spien'\n");
	model_fabric_free(&fabric);
}

static void a_port_that_is_alone_on_one_of_several_switches_is_warned_of(void **state)
{
	static const char *const cases[][2] = {
		{ DEVICE("ports: [{switch: leaf}, {switch: leaf},\n{switch: laef/3}]"),
		  "warning: test:2:10: switch: the cable leads nowhere, since nothing else names "
		  "'laef'\n" },
		{ "switches: [a, b]\n" DEVICE("ports: [{switch: a}, {switch: b}]"), "" },
		{ PORT("switch: leaf"), "" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct model_fabric fabric;

		forget_messages();
		fabric = parse(cases[i][0]);
		assert_string_equal(messages, cases[i][1]);
		model_fabric_free(&fabric);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_key_means_what_it_says),
		cmocka_unit_test(ports_too_many_for_one_switch_get_a_tree),
		cmocka_unit_test(a_default_guid_is_not_that_of_a_switch),
		cmocka_unit_test(each_mistake_is_named),
		cmocka_unit_test(a_cable_to_nowhere_is_warned_of),
		cmocka_unit_test(a_port_that_is_alone_on_one_of_several_switches_is_warned_of),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
