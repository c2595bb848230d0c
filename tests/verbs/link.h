/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Two queue pairs of this process, on the fabric's first and last device. */
#ifndef VERBS_LINK_H
#define VERBS_LINK_H

#include "rig/nic.h"

/* cmocka.h needs these before it. */
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <errno.h>
#include <string.h>

#define BUFFER_SIZE (64 * KIB)
#define GRH 40
#define QKEY 0x1234
#define FIRST_PSN 0xfffffe /* so that every test wraps it */
#define QUEUE_DEPTH 16
/* More than it takes for small sends to start travelling inside their completions. */
#define STREAM 300

struct end {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_srq *srq; /* used if set before end_create_qp() */
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	uint8_t *buffer;
	struct ibv_qp_cap cap;
	struct ibv_qp_attr attr; /* for end_connect(); link_create() makes it right */
};

/* a sends, and b receives. Every test starts with both open, and no queue pair. */
extern struct end a, b;

int link_setup(void **state);
int link_teardown(void **state);
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a parameter, not an expression */
#define UNUSED_STATE __attribute__((unused)) void **state
#define LINK_TEST(test) cmocka_unit_test_setup_teardown(test, link_setup, link_teardown)

bool is_roce(void);
/* Skips the test under Soft-RoCE's provider. */
void need_extension(void);

struct ibv_ah_attr route_to(const struct end *to);
void end_create_qp(struct end *end, enum ibv_qp_type type);
void end_aim(struct end *end, const struct end *peer);
int end_move(struct end *end, enum ibv_qp_state state);
void end_connect(struct end *end);

void link_create(enum ibv_qp_type type);
void link_connect(void);
void link_open(enum ibv_qp_type type);

enum ibv_qp_state state_of(struct ibv_qp *qp);

/* A signalled request from a for the first bytes of both buffers. */
void send_from_a(enum ibv_wr_opcode opcode, size_t length);
void receive_at_b(size_t length);
/* Sends, receives and checks this many small messages, one at a time. */
void stream(unsigned int count);

struct ibv_wc expect(const struct end *end, enum ibv_wc_status status);
void expect_nothing(const struct end *end);
void expect_event(const struct end *end, enum ibv_event_type type);
bool is_readable(int fd, int timeout_ms);

/* Runs "softhca ARGUMENTS" on this fabric. */
void softhca(const char *format, ...) __attribute__((format(printf, 1, 2)));

int run_datagram(void), run_extended(void), run_faults(void), run_memory(void), run_objects(void),
	run_processes(void), run_queues(void), run_transport(void), run_windows(void);

#endif
