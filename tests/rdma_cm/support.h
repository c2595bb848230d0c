/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Steps that the rdma_cm tests share. Each asserts its own success. */
#ifndef TESTS_RDMA_CM_SUPPORT_H
#define TESTS_RDMA_CM_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <infiniband/ib.h>
#include <rdma/rdma_cma.h>

/* The addresses of fabric.yaml. "ib:" marks one of the family AF_IB. */
#define IB0 "ib:fe80::a0"
#define IB1 "ib:fe80::a1"
#define ROCE0 "198.51.100.1"
#define ROCE1 "198.51.100.2"
#define ROCE1_V1_ONLY "198.51.100.3"
#define ROCE0_IPV6 "2001:db8::1"
#define ROCE1_IPV6 "2001:db8::2"
#define LOOPBACK "127.0.0.1"

#define SERVICE 7471
#define PATIENCE_MS 30000

#define assert_refused(call, error)                         \
	do {                                                \
		int result_ = (call);                       \
		assert_int_equal(errno * !!result_, error); \
	} while (0)

union address {
	struct sockaddr any;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
	struct sockaddr_ib ib;
};

/* An event's content, kept after it was acknowledged. */
struct event {
	struct rdma_cm_id *id, *listener;
	int status;
	struct rdma_conn_param conn;
	struct rdma_ud_param ud;
	uint8_t data[256];
	uint8_t data_size;
};

struct connection {
	struct rdma_cm_id *listener, *client, *server;
};

/* NULL text gives NULL. The result lasts for a few more calls. */
struct sockaddr *address(const char *text, uint16_t port);
void assert_address(const struct sockaddr *actual, const char *text);
void assert_port(const struct rdma_cm_id *id, const char *device);

/* Each id gets a channel of its own. clean_up() destroys those that a test leaves. */
struct rdma_cm_id *new_id(enum rdma_port_space space);
struct rdma_cm_id *new_typed_id(enum ibv_qp_type type, const char *text, bool passive);
void destroy_id(struct rdma_cm_id *id);
int clean_up(void **state);
#define TEST(function) cmocka_unit_test_teardown(function, clean_up)

int set_flag(struct rdma_cm_id *id, int option, int value);
int set_byte(struct rdma_cm_id *id, int option, uint8_t value);

bool readable(const struct rdma_event_channel *channel, int timeout_ms);
struct event expect_on(struct rdma_event_channel *channel, enum rdma_cm_event_type type);
struct event expect(struct rdma_cm_id *id, enum rdma_cm_event_type type);

struct rdma_cm_id *listening(enum rdma_port_space space, const char *text);
void resolve_address(struct rdma_cm_id *id, const char *source, const char *destination);
void resolve_route(struct rdma_cm_id *id);
struct rdma_cm_id *routed(enum rdma_port_space space, const char *source, const char *destination);

/* Resolves a route, gives the id a queue pair and sends its request. */
struct rdma_cm_id *requesting(const char *source, const char *destination);
/* Takes the listener's next request, gives it a queue pair and a channel, and accepts it. */
struct rdma_cm_id *accepting(struct rdma_cm_id *listener);
struct connection connected(const char *source, const char *destination);

void add_qp(struct rdma_cm_id *id);
struct ibv_qp_attr qp_attributes(struct rdma_cm_id *id, enum ibv_qp_state state, int *mask);

/* Sends a message and checks its bytes. datagram is NULL on a connection. */
void transfer(struct rdma_cm_id *from, struct rdma_cm_id *to, const struct rdma_ud_param *datagram);

/* Runs "softhca VERB TARGET ARGUMENT" on the fabric. */
void softhca(const char *verb, const char *target, const char *argument);

#endif
