/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Spreads RDMA writes over two ports in proportion to their effective speeds, and spreads them
 * anew whenever a speed changes. To need no peer, each port writes to itself.
 *
 *   softhca run -n lab --devices 2 build/examples/rebalance softhca0 softhca1
 *   softhca set -n lab softhca1/1 width=1X        (in another terminal)
 */
#include <err.h>
#include <infiniband/verbs_ext.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RAIL_COUNT 2
#define CHUNKS_PER_ROUND 100
#define CHUNK_SIZE 4096
#define PAUSE_MS 20

struct rail {
	const char *name;
	uint8_t port;
	struct ibv_context *ctx;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	struct ibvx_speed_watch *watch;
	uint64_t speed; /* in 100 Mb/s */
	char buffer[2][CHUNK_SIZE];
};

static void check(int error, const char *what)
{
	if (error)
		errx(EXIT_FAILURE, "%s: %s", what, strerror(error));
}

static void *created(void *object, const char *what)
{
	if (!object)
		err(EXIT_FAILURE, "%s", what);
	return object;
}

/* name is DEVICE or DEVICE/PORT. */
static void open_device(struct rail *rail, const char *name)
{
	struct ibv_device **list = created(ibv_get_device_list(NULL), "ibv_get_device_list");
	size_t length = strcspn(name, "/");

	rail->name = name;
	rail->port = name[length] ? strtoul(name + length + 1, NULL, 10) : 1;
	for (struct ibv_device **device = list; *device; device++)
		if (!strncmp((*device)->name, name, length) && !(*device)->name[length])
			rail->ctx = created(ibv_open_device(*device), name);
	ibv_free_device_list(list);
	if (!rail->ctx)
		errx(EXIT_FAILURE, "there is no device %s", name);
}

static void open_rail(struct rail *rail, const char *name)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.cap = { .max_send_wr = 1, .max_send_sge = 1 },
		.sq_sig_all = 1,
	};
	struct ibv_pd *pd;

	open_device(rail, name);
	/* The watch comes first, so that no change can slip in after the query. */
	check(ibvx_create_speed_watch(rail->ctx, rail->port, &rail->watch), name);
	check(ibvx_query_port_speed(rail->ctx, rail->port, &rail->speed, NULL), name);

	pd = created(ibv_alloc_pd(rail->ctx), "ibv_alloc_pd");
	rail->mr = created(ibv_reg_mr(pd, rail->buffer, sizeof(rail->buffer),
				      IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE),
			   "ibv_reg_mr");
	rail->cq = created(ibv_create_cq(rail->ctx, 1, NULL, NULL, 0), "ibv_create_cq");
	init.send_cq = init.recv_cq = rail->cq;
	rail->qp = created(ibv_create_qp(pd, &init), "ibv_create_qp");
}

static int move_qp(struct rail *rail, struct ibv_qp_attr *attr, enum ibv_qp_state state, int mask)
{
	attr->qp_state = state;
	return ibv_modify_qp(rail->qp, attr, IBV_QP_STATE | mask);
}

/* The address is looked up each time, because a link that returns may have another. */
static bool connect_rail(struct rail *rail)
{
	struct ibv_qp_attr attr = {
		.port_num = rail->port,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.dest_qp_num = rail->qp->qp_num,
		.timeout = 12,
		.retry_cnt = 3,
	};
	struct ibv_port_attr port;
	struct ibv_gid_entry gid;

	if (ibv_query_port(rail->ctx, rail->port, &port) ||
	    ibvx_select_gid(rail->ctx, rail->port, NULL, &gid))
		return false;
	attr.path_mtu = port.active_mtu;
	attr.ah_attr = (struct ibv_ah_attr){
		.port_num = rail->port,
		.dlid = port.lid,
		.is_global = 1,
		.grh = { .dgid = gid.gid, .sgid_index = gid.gid_index, .hop_limit = 1 },
	};
	return !move_qp(rail, &attr, IBV_QPS_RESET, 0) &&
	       !move_qp(rail, &attr, IBV_QPS_INIT,
			IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS) &&
	       !move_qp(rail, &attr, IBV_QPS_RTR,
			IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER) &&
	       !move_qp(rail, &attr, IBV_QPS_RTS,
			IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				IBV_QP_MAX_QP_RD_ATOMIC);
}

static bool write_chunk(struct rail *rail)
{
	struct ibv_sge source = { (uintptr_t)rail->buffer[0], CHUNK_SIZE, rail->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.opcode = IBV_WR_RDMA_WRITE,
		.sg_list = &source,
		.num_sge = 1,
		.wr.rdma = { (uintptr_t)rail->buffer[1], rail->mr->rkey },
	};
	struct ibv_wc wc;
	int count;

	if ((rail->qp->state != IBV_QPS_RTS && !connect_rail(rail)) ||
	    ibv_post_send(rail->qp, &wr, &bad))
		return false;
	do {
		count = ibv_poll_cq(rail->cq, 1, &wc);
	} while (!count);
	if (count > 0 && wc.status == IBV_WC_SUCCESS)
		return true;
	move_qp(rail, &(struct ibv_qp_attr){ 0 }, IBV_QPS_RESET, 0);
	return false;
}

/* Returns false if a port failed on the way; its watch is then about to say so. */
static bool send_round(struct rail *rails, unsigned int *sent)
{
	uint64_t total = rails[0].speed + rails[1].speed;
	unsigned int first_share = total ? CHUNKS_PER_ROUND * rails[0].speed / total : 0;

	for (unsigned int chunk = 0; total && chunk < CHUNKS_PER_ROUND; chunk++) {
		int which = chunk >= first_share;

		if (!write_chunk(&rails[which]))
			return false;
		sent[which]++;
	}
	return true;
}

/* Returns whether a speed changed during the pause. */
static bool follow_speeds(struct rail *rails)
{
	struct ibvx_speed_change change;
	struct pollfd fds[RAIL_COUNT];

	for (int i = 0; i < RAIL_COUNT; i++)
		fds[i] = (struct pollfd){ ibvx_speed_watch_fd(rails[i].watch), POLLIN, 0 };
	if (poll(fds, RAIL_COUNT, PAUSE_MS) <= 0)
		return false;
	for (int i = 0; i < RAIL_COUNT; i++)
		while (!ibvx_get_speed_change(rails[i].watch, &change))
			rails[i].speed = change.speed;
	return true;
}

int main(int argc, char **argv)
{
	static struct rail rails[RAIL_COUNT];
	bool changed = true;

	if (argc != 1 + RAIL_COUNT)
		errx(2, "usage: rebalance DEVICE[/PORT] DEVICE[/PORT]");
	for (int i = 0; i < RAIL_COUNT; i++)
		open_rail(&rails[i], argv[1 + i]);
	for (;;) {
		unsigned int sent[RAIL_COUNT] = { 0 };

		if (send_round(rails, sent) && changed) {
			for (int i = 0; i < RAIL_COUNT; i++)
				printf("%s at %g Gb/s takes %u chunks%s", rails[i].name,
				       (double)rails[i].speed / 10, sent[i], i ? "\n" : ", ");
			fflush(stdout);
			changed = false;
		}
		changed |= follow_speeds(rails);
	}
}
