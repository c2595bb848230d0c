/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "support.h"

#include <arpa/inet.h>
#include <poll.h>
#include <rdma/rdma_verbs.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_IDS 64
#define GRH_SIZE 40

static struct rdma_cm_id *ids[MAX_IDS];

struct sockaddr *address(const char *text, uint16_t port)
{
	static union address ring[8];
	static unsigned int next;
	union address *made = &ring[next++ % 8];

	if (!text)
		return NULL;
	memset(made, 0, sizeof(*made));
	if (!strncmp(text, "ib:", 3)) {
		made->ib.sib_family = AF_IB;
		made->ib.sib_pkey = 0xffff;
		made->ib.sib_sid = htobe64(RDMA_IB_IP_PS_TCP | port);
		made->ib.sib_sid_mask = UINT64_MAX;
		assert_int_equal(inet_pton(AF_INET6, text + 3, &made->ib.sib_addr), 1);
	} else if (strchr(text, ':')) {
		made->in6.sin6_family = AF_INET6;
		made->in6.sin6_port = htons(port);
		assert_int_equal(inet_pton(AF_INET6, text, &made->in6.sin6_addr), 1);
	} else {
		made->in.sin_family = AF_INET;
		made->in.sin_port = htons(port);
		assert_int_equal(inet_pton(AF_INET, text, &made->in.sin_addr), 1);
	}
	return &made->any;
}

void assert_address(const struct sockaddr *actual, const char *text)
{
	const union address *seen = (const union address *)actual;
	char shown[INET6_ADDRSTRLEN + 3] = "ib:";

	if (actual->sa_family == AF_IB)
		inet_ntop(AF_INET6, &seen->ib.sib_addr, shown + 3, INET6_ADDRSTRLEN);
	else if (actual->sa_family == AF_INET6)
		inet_ntop(AF_INET6, &seen->in6.sin6_addr, shown, sizeof(shown));
	else
		inet_ntop(actual->sa_family, &seen->in.sin_addr, shown, sizeof(shown));
	assert_string_equal(shown, text);
}

void assert_port(const struct rdma_cm_id *id, const char *device)
{
	assert_string_equal(id->verbs ? ibv_get_device_name(id->verbs->device) : "none", device);
	assert_int_equal(id->port_num, 1);
}

static void replace(const struct rdma_cm_id *old, struct rdma_cm_id *id)
{
	for (size_t i = 0; i < MAX_IDS; i++) {
		if (ids[i] == old) {
			ids[i] = id;
			return;
		}
	}
	fail();
}

static struct rdma_event_channel *new_channel(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();

	assert_non_null(channel);
	return channel;
}

static void adopt(struct rdma_cm_id *id)
{
	assert_int_equal(rdma_migrate_id(id, new_channel()), 0);
	replace(NULL, id);
}

struct rdma_cm_id *new_id(enum rdma_port_space space)
{
	struct rdma_cm_id *id;

	assert_int_equal(rdma_create_id(new_channel(), &id, NULL, space), 0);
	replace(NULL, id);
	return id;
}

/* Only rdma_create_ep() takes a queue pair type. It also binds, or resolves the route. */
struct rdma_cm_id *new_typed_id(enum ibv_qp_type type, const char *text, bool passive)
{
	struct rdma_addrinfo info = { .ai_qp_type = (int)type, .ai_port_space = RDMA_PS_IB };
	struct rdma_cm_id *id;

	if (passive) {
		info.ai_flags = RAI_PASSIVE;
		info.ai_src_addr = address(text, SERVICE);
		info.ai_src_len = sizeof(struct sockaddr_in);
	} else {
		info.ai_dst_addr = address(text, SERVICE);
		info.ai_dst_len = sizeof(struct sockaddr_in);
	}
	assert_int_equal(rdma_create_ep(&id, &info, NULL, NULL), 0);
	adopt(id);
	return id;
}

void destroy_id(struct rdma_cm_id *id)
{
	struct rdma_event_channel *channel = id->channel;

	replace(id, NULL);
	if (id->qp)
		rdma_destroy_qp(id);
	assert_int_equal(rdma_destroy_id(id), 0);
	for (size_t i = 0; i < MAX_IDS; i++) {
		if (ids[i] && ids[i]->channel == channel)
			return;
	}
	rdma_destroy_event_channel(channel);
}

int clean_up(void **state)
{
	(void)state;
	for (size_t i = 0; i < MAX_IDS; i++) {
		if (ids[i])
			destroy_id(ids[i]);
	}
	return 0;
}

int set_flag(struct rdma_cm_id *id, int option, int value)
{
	return rdma_set_option(id, RDMA_OPTION_ID, option, &value, sizeof(value));
}

int set_byte(struct rdma_cm_id *id, int option, uint8_t value)
{
	return rdma_set_option(id, RDMA_OPTION_ID, option, &value, sizeof(value));
}

bool readable(const struct rdma_event_channel *channel, int timeout_ms)
{
	struct pollfd watch = { .fd = channel->fd, .events = POLLIN };

	return poll(&watch, 1, timeout_ms) == 1;
}

struct event expect_on(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *got;

	assert_true(readable(channel, PATIENCE_MS));
	assert_int_equal(rdma_get_cm_event(channel, &got), 0);

	enum rdma_cm_event_type seen = got->event;
	struct event event = {
		.id = got->id,
		.listener = got->listen_id,
		.status = got->status,
		.conn = got->param.conn,
		.ud = got->param.ud,
		.data_size = got->param.conn.private_data_len,
	};

	if (event.data_size)
		memcpy(event.data, got->param.conn.private_data, event.data_size);
	assert_int_equal(rdma_ack_cm_event(got), 0);
	if (seen == RDMA_CM_EVENT_CONNECT_REQUEST)
		adopt(event.id);
	assert_string_equal(rdma_event_str(seen), rdma_event_str(type));
	return event;
}

struct event expect(struct rdma_cm_id *id, enum rdma_cm_event_type type)
{
	struct event event = expect_on(id->channel, type);

	assert_ptr_equal(type == RDMA_CM_EVENT_CONNECT_REQUEST ? event.listener : event.id, id);
	return event;
}

struct rdma_cm_id *listening(enum rdma_port_space space, const char *text)
{
	struct rdma_cm_id *id = new_id(space);

	assert_int_equal(rdma_bind_addr(id, address(text, SERVICE)), 0);
	assert_int_equal(rdma_listen(id, 0), 0);
	return id;
}

void resolve_address(struct rdma_cm_id *id, const char *source, const char *destination)
{
	assert_int_equal(
		rdma_resolve_addr(id, address(source, 0), address(destination, SERVICE), 1000), 0);
}

void resolve_route(struct rdma_cm_id *id)
{
	expect(id, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_int_equal(rdma_resolve_route(id, 1000), 0);
	expect(id, RDMA_CM_EVENT_ROUTE_RESOLVED);
	assert_int_equal(id->route.num_paths, 1);
}

struct rdma_cm_id *routed(enum rdma_port_space space, const char *source, const char *destination)
{
	struct rdma_cm_id *id = new_id(space);

	resolve_address(id, source, destination);
	resolve_route(id);
	return id;
}

void add_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = id->qp_type,
		.cap = { .max_send_wr = 4, .max_recv_wr = 4, .max_send_sge = 1, .max_recv_sge = 1 },
		.sq_sig_all = 1,
	};

	assert_int_equal(rdma_create_qp(id, NULL, &attr), 0);
}

struct rdma_cm_id *requesting(const char *source, const char *destination)
{
	struct rdma_cm_id *id = routed(RDMA_PS_TCP, source, destination);

	add_qp(id);
	assert_int_equal(rdma_connect(id, NULL), 0);
	return id;
}

struct rdma_cm_id *accepting(struct rdma_cm_id *listener)
{
	struct rdma_cm_id *id = expect(listener, RDMA_CM_EVENT_CONNECT_REQUEST).id;

	add_qp(id);
	assert_int_equal(rdma_accept(id, NULL), 0);
	return id;
}

struct connection connected(const char *source, const char *destination)
{
	struct connection connection = { .listener = listening(RDMA_PS_TCP, destination) };

	connection.client = requesting(source, destination);
	connection.server = accepting(connection.listener);
	expect(connection.client, RDMA_CM_EVENT_ESTABLISHED);
	expect(connection.server, RDMA_CM_EVENT_ESTABLISHED);
	return connection;
}

struct ibv_qp_attr qp_attributes(struct rdma_cm_id *id, enum ibv_qp_state state, int *mask)
{
	struct ibv_qp_attr attr = { .qp_state = state };
	int ignored;

	assert_int_equal(rdma_init_qp_attr(id, &attr, mask ? mask : &ignored), 0);
	return attr;
}

static struct ibv_wc completion(struct ibv_cq *cq)
{
	struct ibv_wc wc = { .status = IBV_WC_GENERAL_ERR };

	for (int waited = 0; waited < PATIENCE_MS && !ibv_poll_cq(cq, 1, &wc); waited++)
		usleep(1000);
	assert_string_equal(ibv_wc_status_str(wc.status), ibv_wc_status_str(IBV_WC_SUCCESS));
	return wc;
}

static void post_send(struct rdma_cm_id *id, struct ibv_mr *mr,
		      const struct rdma_ud_param *datagram)
{
	struct ibv_sge sge = { (uintptr_t)mr->addr, (uint32_t)mr->length, mr->lkey };
	struct ibv_send_wr wr = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND };
	struct ibv_send_wr *bad;

	if (datagram) {
		struct ibv_ah_attr attr = datagram->ah_attr;

		wr.wr.ud.ah = ibv_create_ah(id->pd, &attr);
		wr.wr.ud.remote_qpn = datagram->qp_num;
		wr.wr.ud.remote_qkey = datagram->qkey;
		assert_non_null(wr.wr.ud.ah);
	}
	assert_int_equal(ibv_post_send(id->qp, &wr, &bad), 0);
	completion(id->send_cq);
	if (datagram)
		assert_int_equal(ibv_destroy_ah(wr.wr.ud.ah), 0);
}

void transfer(struct rdma_cm_id *from, struct rdma_cm_id *to, const struct rdma_ud_param *datagram)
{
	/* On a connection it spans several packets, so that both ends must agree on the MTU. */
	static uint8_t sent[10000];
	static uint8_t received[sizeof(sent)];
	size_t size = datagram ? 200 : sizeof(sent);
	size_t offset = datagram ? GRH_SIZE : 0;
	struct ibv_mr *source = rdma_reg_msgs(from, sent, size);
	struct ibv_mr *target = rdma_reg_msgs(to, received, sizeof(received));

	assert_non_null(source);
	assert_non_null(target);
	for (size_t i = 0; i < size; i++)
		sent[i] = (uint8_t)(i % 251 + 1);
	memset(received, 0, sizeof(received));
	assert_int_equal(rdma_post_recv(to, NULL, received, sizeof(received), target), 0);
	post_send(from, source, datagram);
	assert_int_equal(completion(to->recv_cq).byte_len, offset + size);
	assert_memory_equal(received + offset, sent, size);
	assert_int_equal(rdma_dereg_mr(source), 0);
	assert_int_equal(rdma_dereg_mr(target), 0);
}

void softhca(const char *verb, const char *target, const char *argument)
{
	const char *words[] = { SOFTHCA, verb, target, argument, NULL };
	pid_t child;
	int status;

	assert_int_equal(posix_spawn(&child, SOFTHCA, NULL, NULL, (char **)words, environ), 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}
