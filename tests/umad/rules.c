/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The kernel's rules for umad and issm files, on fabric.yaml. No stock tool shows these. */
#include "subnet/mad.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <rdma/ib_user_mad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define VENDOR 0x33
#define QP1_QKEY 0x80010000
#define PATIENCE_MS 60000
#define LONG_SIZE 1000000

#define assert_fails(call, error)               \
	do {                                    \
		assert_int_equal(call, -1);     \
		assert_int_equal(errno, error); \
	} while (0)

struct message {
	struct ib_user_mad_hdr header;
	uint8_t mad[MAD_SIZE];
};

static int open_node(const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/dev/infiniband/%s", name);
	return open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

/* Returns the id, or -1. methods has a bit for each. */
static int add_agent(int fd, uint8_t class, uint64_t methods)
{
	struct ib_user_mad_reg_req2 claim = { .qpn = !mad_class_is_smp(class),
					      .mgmt_class = class,
					      .mgmt_class_version = class == CLASS_SUBN_ADM ? 2 : 1,
					      .method_mask = { methods },
					      .oui = 0x001405,
					      .rmpp_version = mad_class_has_rmpp(class) };

	return ioctl(fd, IB_USER_MAD_REGISTER_AGENT2, &claim) ?: (int)claim.id;
}

static int open_agent(const char *name, uint8_t class, uint64_t methods)
{
	int fd = open_node(name);

	assert_int_equal(add_agent(fd, class, methods), 0);
	return fd;
}

static struct message request(uint8_t class, uint16_t attribute, uint16_t lid)
{
	struct message message = {
		{ .timeout_ms = PATIENCE_MS,
		  .qpn = htobe32(!mad_class_is_smp(class)),
		  .qkey = htobe32(QP1_QKEY),
		  .lid = htobe16(lid) },
		{ 1, class, class == CLASS_SUBN_ADM ? 2 : 1, METHOD_GET },
	};

	mad_put(message.mad, MAD_TID, 0x1234);
	mad_put(message.mad, MAD_ATTRIBUTE, attribute);
	if (class == VENDOR)
		mad_put(message.mad, VENDOR_OUI, 0x001405);
	return message;
}

static void put(int fd, const struct message *message)
{
	assert_int_equal(write(fd, message, sizeof(*message)), sizeof(*message));
}

static void await(int fd)
{
	assert_int_equal(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, PATIENCE_MS), 1);
}

static struct message take(int fd)
{
	struct message message = { 0 };

	await(fd);
	assert_true(read(fd, &message, sizeof(message)) > 0);
	return message;
}

static struct message ask(int fd, struct message message)
{
	put(fd, &message);
	return take(fd);
}

static void assert_lost(int fd, struct message message)
{
	message.header.timeout_ms = 1;
	assert_int_equal(ask(fd, message).header.status, ETIMEDOUT);
}

static void softhca_set(const char *words)
{
	char command[128];

	snprintf(command, sizeof(command), "\"$SOFTHCA\" set %s", words);
	assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c) */
}

static void registration_has_the_kernels_rules(void **state)
{
	int fd = open_node("umad0"), other = open_node("umad0"), roce = open_node("umad2");
	struct ib_user_mad_reg_req2 flagged = { .flags = IB_USER_MAD_USER_RMPP };
	struct ib_user_mad_reg_req old = { .qpn = 2 };
	struct stat status;

	(void)state;
	assert_int_equal(fstat(other, &status), 0);
	assert_true(S_ISCHR(status.st_mode) && status.st_rdev == makedev(231, 0));
	assert_fails(ioctl(fd, IB_USER_MAD_REGISTER_AGENT, &old), EINVAL);
	old = (struct ib_user_mad_reg_req){ .qpn = 0, .mgmt_class = CLASS_PERF_MGMT };
	assert_fails(ioctl(fd, IB_USER_MAD_REGISTER_AGENT, &old), EINVAL);
	old = (struct ib_user_mad_reg_req){ .qpn = 1, .mgmt_class = VENDOR };
	assert_fails(ioctl(fd, IB_USER_MAD_REGISTER_AGENT, &old), EINVAL);
	assert_fails(ioctl(fd, IB_USER_MAD_REGISTER_AGENT, NULL), EFAULT);
	assert_fails(ioctl(fd, IB_USER_MAD_REGISTER_AGENT2, &flagged), EINVAL);
	assert_int_equal(flagged.flags, 0);
	assert_fails(add_agent(roce, CLASS_SUBN_LID_ROUTED, 0), EPROTONOSUPPORT);

	assert_int_equal(add_agent(fd, VENDOR, 1 << METHOD_GET), 0);
	assert_fails(ioctl(fd, IB_USER_MAD_ENABLE_PKEY), EINVAL);
	assert_fails(add_agent(other, VENDOR, 1 << METHOD_GET | 1 << METHOD_SET), EINVAL);
	assert_int_equal(add_agent(other, VENDOR, 1 << METHOD_SET), 0);
	for (int id = 1; id < 32; id++)
		assert_int_equal(add_agent(fd, VENDOR, 0), id);
	assert_fails(add_agent(fd, VENDOR, 0), ENOMEM);
	assert_int_equal(ioctl(fd, IB_USER_MAD_UNREGISTER_AGENT, &(uint32_t){ 7 }), 0);
	assert_fails(ioctl(fd, IB_USER_MAD_UNREGISTER_AGENT, &(uint32_t){ 7 }), EINVAL);
	assert_int_equal(add_agent(fd, VENDOR, 0), 7);
	close(fd);
	assert_int_equal(add_agent(other, VENDOR, 1 << METHOD_GET), 1);
	close(other);
	close(roce);
}

static void bad_writes_are_refused(void **state)
{
	int fd = open_agent("umad0", CLASS_SUBN_DIRECTED_ROUTE, 0);
	struct message messages[2] = { request(CLASS_SUBN_DIRECTED_ROUTE, ATTR_NODE_INFO, 0xffff) };

	(void)state;
	assert_fails(write(fd, messages, sizeof(messages->header) + 35), EINVAL);
	assert_fails(write(fd, messages, sizeof(*messages) + 1), EINVAL);
	messages->header.id = 1;
	assert_fails(write(fd, messages, sizeof(*messages)), EIO);
	messages->header.id = 32;
	assert_fails(write(fd, messages, sizeof(*messages)), EINVAL);
	messages->header.id = 0;
	mad_put(messages->mad, SMP_DR_SLID, PERMISSIVE_LID);
	mad_put(messages->mad, SMP_HOP_COUNT, 1);
	messages->mad[SMP_INITIAL_PATH + 1] = 2;
	assert_fails(write(fd, messages, sizeof(*messages)), EINVAL);
	assert_fails(read(fd, messages, sizeof(messages)), EAGAIN);
	close(fd);
}

static void the_old_header_has_no_pkey_index(void **state)
{
	struct ib_user_mad_reg_req old = { .mgmt_class = CLASS_SUBN_LID_ROUTED };
	struct message message = request(CLASS_SUBN_LID_ROUTED, ATTR_NODE_DESC, 11);
	const size_t header = sizeof(struct ib_user_mad_hdr_old);
	char *bytes = (char *)&message;
	int fd = open_node("umad0");

	(void)state;
	assert_int_equal(ioctl(fd, IB_USER_MAD_REGISTER_AGENT, &old), 0);
	memmove(bytes + header, message.mad, MAD_SIZE);
	assert_int_equal(write(fd, bytes, header + MAD_SIZE), header + MAD_SIZE);
	assert_fails(read(fd, bytes, header + MAD_SIZE - 1), EINVAL);
	assert_int_equal(read(fd, bytes, sizeof(message)), header + MAD_SIZE);
	assert_string_equal(bytes + header + SMP_DATA, "right");
	close(fd);
}

static void a_request_is_repeated_and_then_comes_back(void **state)
{
	int client = open_agent("umad0", VENDOR, 0),
	    server = open_agent("umad1", VENDOR, 1 << METHOD_GET);
	struct message sent = request(VENDOR, 1, 2), got;

	(void)state;
	sent.header.timeout_ms = 1;
	sent.header.retries = 2;
	put(client, &sent);
	await(client);
	assert_int_equal(read(client, &got, sizeof(got)), sizeof(got.header) + MAD_HEADER_SIZE);
	assert_int_equal(got.header.status, ETIMEDOUT);
	assert_int_equal((uint32_t)mad_get(got.mad, MAD_TID), 0x1234);
	for (int i = 0; i < 3; i++)
		got = take(server);
	assert_fails(read(server, &sent, sizeof(sent)), EAGAIN);
	assert_int_equal(be16toh(got.header.lid), 1);
	assert_int_equal(got.header.pkey_index, 1);

	/* The reply is too late. */
	mad_put(got.mad, MAD_METHOD, METHOD_GET | METHOD_RESP);
	got.header.qkey = htobe32(QP1_QKEY);
	put(server, &got);
	assert_fails(read(client, &got, sizeof(got)), EAGAIN);
	sent = request(VENDOR, 1, 2);
	put(client, &sent);
	assert_fails(write(client, &sent, sizeof(sent)), EINVAL);
	close(server);
	mad_put(sent.mad, MAD_TID, 0x5678);
	assert_int_equal(mad_get(ask(client, sent).mad, MAD_STATUS), MAD_UNSUPPORTED_ATTRIBUTE);
	close(client);
}

static void an_agent_answers_itself_and_two_askers_with_one_id(void **state)
{
	int fd = open_agent("umad0", VENDOR, 1 << METHOD_GET);
	struct message reply = ask(fd, request(VENDOR, 1, 1));

	(void)state;
	reply.header.qkey = htobe32(QP1_QKEY);
	reply.header.timeout_ms = PATIENCE_MS;
	mad_put(reply.mad, MAD_METHOD, METHOD_GET | METHOD_RESP);
	assert_true(mad_is_response(ask(fd, reply).mad));
	assert_fails(write(fd, &reply, sizeof(reply)), EINVAL);
	reply.header.lid = htobe16(2);
	put(fd, &reply);
	close(fd);
}

static void a_long_reply_waits_for_a_buffer_that_holds_it(void **state)
{
	int client = open_agent("umad0", VENDOR, 0),
	    server = open_agent("umad1", VENDOR, 1 << METHOD_GET);
	struct message *reply = malloc(LONG_SIZE), *got = calloc(1, LONG_SIZE);
	const size_t data = sizeof(reply->header) + SMP_DATA;

	(void)state;
	for (size_t i = 0; i < LONG_SIZE; i++)
		((uint8_t *)reply)[i] = i % 251;
	*got = request(VENDOR, 1, 2);
	put(client, got);
	*reply = take(server);
	reply->header.qkey = htobe32(QP1_QKEY);
	mad_put(reply->mad, MAD_METHOD, METHOD_GET | METHOD_RESP);
	mad_put(reply->mad, RMPP_ACTIVE, true);
	assert_int_equal(write(server, reply, LONG_SIZE), LONG_SIZE);
	assert_fails(read(client, got, sizeof(*got)), ENOSPC);
	assert_int_equal(got->header.length, LONG_SIZE);
	assert_fails(read(client, got, LONG_SIZE - 1), ENOSPC);
	assert_int_equal(read(client, got, LONG_SIZE), LONG_SIZE);
	assert_memory_equal((char *)got + data, (char *)reply + data, LONG_SIZE - data);
	assert_fails(read(client, got, LONG_SIZE), EAGAIN);
	free(reply);
	free(got);
	close(client);
	close(server);
}

static void unread_replies_outgrow_the_socket_and_keep_their_order(void **state)
{
	int fd = open_agent("umad0", CLASS_SUBN_LID_ROUTED, 0);
	struct message message = request(CLASS_SUBN_LID_ROUTED, ATTR_NODE_INFO, 2);

	(void)state;
	for (uint32_t i = 0; i < 2000; i++) {
		mad_put(message.mad, MAD_TID, i);
		put(fd, &message);
	}
	for (uint32_t i = 0; i < 2000; i++)
		assert_int_equal((uint32_t)mad_get(take(fd).mad, MAD_TID), i);
	close(fd);
}

static void a_wrong_key_or_path_loses_the_mad(void **state)
{
	int fd = open_agent("umad1", CLASS_PERF_MGMT, 0),
	    smi = open_agent("umad1", CLASS_SUBN_DIRECTED_ROUTE, 0);
	struct message message = request(CLASS_PERF_MGMT, ATTR_CLASS_PORT_INFO, 1);
	static const uint8_t paths[][4] = { { 1, 2 }, { 1, 4 }, { 1, 0 }, { 1, 3, 1, 1 } };

	(void)state;
	assert_lost(fd, message);
	message.header.pkey_index = 1;
	assert_int_equal(ask(fd, message).header.status, 0);
	message.header.qkey = htobe32(1);
	assert_lost(fd, message);

	message = request(CLASS_SUBN_DIRECTED_ROUTE, ATTR_NODE_DESC, PERMISSIVE_LID);
	mad_put(message.mad, SMP_DR_SLID, PERMISSIVE_LID);
	mad_put(message.mad, SMP_DR_DLID, PERMISSIVE_LID);
	for (size_t i = 0; i < 4; i++) {
		memcpy(message.mad + SMP_INITIAL_PATH + 1, paths[i], sizeof(*paths));
		mad_put(message.mad, SMP_HOP_COUNT, i < 3 ? 2 : 4);
		assert_lost(smi, message);
	}
	mad_put(message.mad, SMP_HOP_COUNT, 2);
	mad_put(message.mad, SMP_DR_DLID, 1);
	assert_string_equal((char *)ask(smi, message).mad + SMP_DATA, "softhca");
	close(fd);
	close(smi);
}

static void roce_carries_mads_by_gid(void **state)
{
	int fd = open_agent("umad2", CLASS_PERF_MGMT, 0);
	struct message message = request(CLASS_PERF_MGMT, ATTR_CLASS_PORT_INFO, 0);

	(void)state;
	assert_fails(write(fd, &message, sizeof(message)), EINVAL);
	message.header.grh_present = true;
	assert_lost(fd, message);
	memcpy(message.header.gid, (uint8_t[16]){ [10] = 0xff, 0xff, 192, 0, 2, 1 }, 16);
	message = ask(fd, message);
	assert_true(!message.header.status && message.header.grh_present);
	close(fd);
}

/* The fields are by their places in the specification, since the stock tools here predate XDR. */
static void xdr_is_in_port_info_and_in_paths(void **state)
{
	int smi = open_agent("umad0", CLASS_SUBN_LID_ROUTED, 0),
	    gsi = open_agent("umad0", CLASS_SUBN_ADM, 0);
	struct message info = ask(smi, request(CLASS_SUBN_LID_ROUTED, ATTR_PORT_INFO, 2));
	struct message path = request(CLASS_SUBN_ADM, 0x35, 1);

	(void)state;
	assert_int_equal(info.mad[SMP_DATA + 56], 1 << 5 | 1 << 3 | 1);
	assert_int_equal(info.mad[SMP_DATA + 60] & 0x18, 0x18);
	path.mad[SA_DATA - 1] = 0x30;
	path.mad[SA_DATA + 41] = 2;
	path.mad[SA_DATA + 43] = 1;
	assert_int_equal(ask(gsi, path).mad[SA_DATA + 55], 0x80 | 23); /* 800 Gb/s */
	close(smi);
	close(gsi);
}

static bool is_manager(void)
{
	FILE *file = fopen("/sys/class/infiniband/b/ports/1/cap_mask", "re");
	char text[16] = "";

	assert_non_null(fgets(text, sizeof(text), file));
	fclose(file);
	return strtoul(text, NULL, 16) & 2;
}

static void issm_has_one_holder(void **state)
{
	int fd = open_node("issm1"), status;
	pid_t waiter;

	(void)state;
	assert_true(is_manager());
	assert_fails(open_node("issm1"), EAGAIN);
	assert_fails(write(fd, "x", 1), EINVAL);
	waiter = fork();
	if (!waiter)
		_exit(close(fd) || open("/dev/infiniband/issm1", O_RDONLY | O_CLOEXEC) < 0);
	poll(NULL, 0, 30);
	assert_int_equal(waitpid(waiter, &status, WNOHANG), 0);
	close(fd);
	assert_true(waitpid(waiter, &status, 0) == waiter && !status);
	close(open_node("umad0"));
	assert_false(is_manager());
}

static void a_removed_devices_file_is_dead(void **state)
{
	int fd = open_agent("umad1", VENDOR, 0), issm = open_node("issm1"), successor;
	struct message message = request(VENDOR, 1, 99);

	(void)state;
	put(fd, &message);
	softhca_set("b present=false");
	await(fd);
	assert_fails(read(fd, &message, sizeof(message)), EIO);
	assert_fails(open_node("umad1"), ENOENT);
	softhca_set("b present=true");
	assert_fails(write(fd, &message, sizeof(message)), EIO);
	assert_fails(add_agent(fd, VENDOR, 0), EPIPE);
	close(fd);
	close(open_agent("umad1", VENDOR, 0));

	assert_false(is_manager());
	successor = open_node("issm1");
	close(issm);
	assert_fails(open_node("issm1"), EAGAIN);
	assert_true(is_manager());
	close(successor);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(registration_has_the_kernels_rules),
		cmocka_unit_test(bad_writes_are_refused),
		cmocka_unit_test(the_old_header_has_no_pkey_index),
		cmocka_unit_test(a_request_is_repeated_and_then_comes_back),
		cmocka_unit_test(an_agent_answers_itself_and_two_askers_with_one_id),
		cmocka_unit_test(a_long_reply_waits_for_a_buffer_that_holds_it),
		cmocka_unit_test(unread_replies_outgrow_the_socket_and_keep_their_order),
		cmocka_unit_test(a_wrong_key_or_path_loses_the_mad),
		cmocka_unit_test(roce_carries_mads_by_gid),
		cmocka_unit_test(xdr_is_in_port_info_and_in_paths),
		cmocka_unit_test(issm_has_one_holder),
		cmocka_unit_test(a_removed_devices_file_is_dead),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
