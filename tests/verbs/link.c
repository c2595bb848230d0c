/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "link.h"

#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define GID_INDEX 1
#define PATIENCE_MS 60000

struct end a, b;

static void end_open(struct end *end, struct ibv_device *device)
{
	*end = (struct end){ .cap = { QUEUE_DEPTH, QUEUE_DEPTH, 4, 4, 64 } };
	end->context = MUST_GET(ibv_open_device(device));
	end->pd = MUST_GET(ibv_alloc_pd(end->context));
	end->channel = MUST_GET(ibv_create_comp_channel(end->context));
	end->cq = MUST_GET(ibv_create_cq(end->context, 1000, end, end->channel, 0));
	end->buffer = map_private(BUFFER_SIZE);
	end->mr = MUST_GET(
		ibv_reg_mr(end->pd, end->buffer, BUFFER_SIZE, NIC_ALL_ACCESS | IBV_ACCESS_MW_BIND));
}

int link_setup(void **state)
{
	int count = 0;
	struct ibv_device **devices = MUST_GET(ibv_get_device_list(&count));

	(void)state;
	REQUIRE(count >= 2, "the fabric needs two devices");
	end_open(&a, devices[0]);
	end_open(&b, devices[count - 1]);
	ibv_free_device_list(devices);
	pattern_fill(a.buffer, BUFFER_SIZE, 1);
	return 0;
}

static void end_close(struct end *end)
{
	if (end->qp)
		ibv_destroy_qp(end->qp);
	if (end->srq)
		ibv_destroy_srq(end->srq);
	if (end->mr)
		ibv_dereg_mr(end->mr);
	if (end->cq)
		ibv_destroy_cq(end->cq);
	ibv_destroy_comp_channel(end->channel);
	ibv_dealloc_pd(end->pd);
	ibv_close_device(end->context);
	munmap(end->buffer, BUFFER_SIZE);
}

int link_teardown(void **state)
{
	(void)state;
	end_close(&a);
	end_close(&b);
	return 0;
}

bool is_roce(void)
{
	struct ibv_port_attr port;

	MUST(ibv_query_port(a.context, 1, &port));
	return port.link_layer == IBV_LINK_LAYER_ETHERNET;
}

void need_extension(void)
{
	struct ibv_device_attr_ex attr;

	MUST(ibv_query_device_ex(a.context, NULL, &attr));
	if (!attr.hca_core_clock)
		skip();
}

struct ibv_ah_attr route_to(const struct end *to)
{
	struct ibv_ah_attr route = { .port_num = 1 };
	struct ibv_port_attr port;

	MUST(ibv_query_port(to->context, 1, &port));
	route.dlid = port.lid;
	if (port.link_layer == IBV_LINK_LAYER_ETHERNET) {
		route.is_global = 1;
		route.grh.sgid_index = GID_INDEX;
		route.grh.hop_limit = 1;
		MUST(ibv_query_gid(to->context, 1, GID_INDEX, &route.grh.dgid));
	}
	return route;
}

void end_create_qp(struct end *end, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr init = {
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.srq = end->srq,
		.cap = end->cap,
		.qp_type = type,
	};

	end->qp = MUST_GET(ibv_create_qp(end->pd, &init));
	end->cap = init.cap;
}

void end_aim(struct end *end, const struct end *peer)
{
	end->attr = (struct ibv_qp_attr){
		.port_num = 1,
		.qkey = QKEY,
		.qp_access_flags = NIC_ALL_ACCESS,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer->qp->qp_num,
		.ah_attr = route_to(peer),
		.rq_psn = FIRST_PSN,
		.sq_psn = FIRST_PSN,
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = 4,
		.min_rnr_timer = 12,
		.timeout = 8,
		.retry_cnt = 2,
		.rnr_retry = 2,
	};
}

int end_move(struct end *end, enum ibv_qp_state state)
{
	enum ibv_qp_type type = end->qp->qp_type;
	bool reliable = type != IBV_QPT_UC && type != IBV_QPT_UD;
	int mask = IBV_QP_STATE;

	if (state == IBV_QPS_INIT)
		mask |= IBV_QP_PORT | IBV_QP_PKEY_INDEX |
			(type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (state == IBV_QPS_RTR && type != IBV_QPT_UD)
		mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	if (state == IBV_QPS_RTR && reliable)
		mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	if (state == IBV_QPS_RTS)
		mask |= IBV_QP_SQ_PSN;
	if (state == IBV_QPS_RTS && reliable)
		mask |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			IBV_QP_MAX_QP_RD_ATOMIC;
	end->attr.qp_state = state;
	return ibv_modify_qp(end->qp, &end->attr, mask);
}

void end_connect(struct end *end)
{
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
		assert_int_equal(end_move(end, state), 0);
}

void link_create(enum ibv_qp_type type)
{
	end_create_qp(&a, type);
	end_create_qp(&b, type);
	end_aim(&a, &b);
	end_aim(&b, &a);
}

void link_connect(void)
{
	end_connect(&a);
	end_connect(&b);
}

void link_open(enum ibv_qp_type type)
{
	link_create(type);
	link_connect();
}

enum ibv_qp_state state_of(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	MUST(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init));
	return attr.qp_state;
}

void send_from_a(enum ibv_wr_opcode opcode, size_t length)
{
	struct ibv_sge sge = sge_at(a.mr, 0, length);
	struct ibv_send_wr wr = request_for(opcode, &sge, remote_at(b.mr, 0));

	post_request(a.qp, &wr);
}

void receive_at_b(size_t length)
{
	post_receive(b.qp, 0, sge_at(b.mr, 0, length));
}

void stream(unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		pattern_fill(a.buffer, 32, i);
		receive_at_b(32);
		send_from_a(IBV_WR_SEND, 32);
		expect(&a, IBV_WC_SUCCESS);
		expect(&b, IBV_WC_SUCCESS);
		assert_true(pattern_matches(b.buffer, 32, i));
	}
}

struct ibv_wc expect(const struct end *end, enum ibv_wc_status status)
{
	struct ibv_wc wc = await_completion(end->cq);

	assert_string_equal(ibv_wc_status_str(wc.status), ibv_wc_status_str(status));
	return wc;
}

void expect_nothing(const struct end *end)
{
	struct ibv_wc wc;

	sleep_ms(10);
	assert_int_equal(ibv_poll_cq(end->cq, 1, &wc), 0);
}

bool is_readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) == 1;
}

void expect_event(const struct end *end, enum ibv_event_type type)
{
	struct ibv_async_event event;

	assert_true(is_readable(end->context->async_fd, PATIENCE_MS));
	assert_int_equal(ibv_get_async_event(end->context, &event), 0);
	ibv_ack_async_event(&event);
	assert_string_equal(ibv_event_type_str(event.event_type), ibv_event_type_str(type));
}

void softhca(const char *format, ...)
{
	char *words[16] = { getenv("SOFTHCA") };
	char line[256];
	va_list arguments;
	size_t count = 1;
	int status = -1;
	pid_t child;

	REQUIRE(words[0], "SOFTHCA must name the command");
	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	for (char *rest = line; rest && count + 1 < ARRAY_SIZE(words);)
		words[count++] = strsep(&rest, " ");
	assert_int_equal(posix_spawn(&child, words[0], NULL, NULL, words, environ), 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}
