/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "ranks.h"

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define PORT 1
#define QUEUE_DEPTH 4
#define REMOTE_ACCESS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

/* In shared memory. Processes on several hosts would swap the same over sockets. */
struct directory {
	pthread_barrier_t barrier;
	struct {
		uint64_t buffer;
		uint32_t rkey;
		uint32_t qpn[MAX_RANKS];
		struct ibv_ah_attr route;
	} ranks[MAX_RANKS];
};

void check(int error, const char *what)
{
	if (error)
		errx(1, "%s: %s", what, strerror(error));
}

static void *made(void *object, const char *what)
{
	if (!object)
		err(1, "%s", what);
	return object;
}

static void open_device(struct rank *rank)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibvx_device_attr attr;

	if (!devices || !devices[0])
		errx(1, "there is no RDMA device; start this with 'softhca run'");
	rank->context = made(ibv_open_device(devices[0]), "opening the device");
	ibv_free_device_list(devices);
	check(ibvx_query_device(rank->context, &attr, sizeof(attr)), "querying the device");
	rank->caps = attr.calc_caps;
	if (!rank->caps.max_vector_count)
		errx(1, "%s has no vector CALC", ibv_get_device_name(rank->context->device));
}

static struct ibv_ah_attr own_route(struct ibv_context *context)
{
	struct ibv_ah_attr route = { .port_num = PORT };
	struct ibv_port_attr port;
	struct ibv_gid_entry gid;

	check(ibv_query_port(context, PORT, &port), "querying the port");
	route.dlid = port.lid;
	if (port.link_layer == IBV_LINK_LAYER_ETHERNET) {
		check(ibvx_select_gid(context, PORT, NULL, &gid), "choosing a GID");
		route.is_global = 1;
		route.grh.dgid = gid.gid;
		route.grh.sgid_index = gid.gid_index;
		route.grh.hop_limit = 64;
	}
	return route;
}

static void create_objects(struct rank *rank, size_t buffer_size)
{
	struct ibv_pd *pd = made(ibv_alloc_pd(rank->context), "allocating a PD");
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.cap = { .max_send_wr = QUEUE_DEPTH,
			 .max_recv_wr = QUEUE_DEPTH,
			 .max_send_sge = rank->caps.max_vector_count, /* an entry for each vector */
			 .max_recv_sge = 1 },
	};

	rank->buffer = made(calloc(1, buffer_size), "allocating the buffer");
	rank->mr = made(
		ibv_reg_mr(pd, rank->buffer, buffer_size, IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS),
		"registering the buffer");
	rank->cq = made(ibv_create_cq(rank->context, 2 * QUEUE_DEPTH * MAX_RANKS, NULL, NULL, 0),
			"creating a CQ");
	init.send_cq = init.recv_cq = rank->cq;
	for (unsigned int peer = 0; peer < rank->count; peer++) {
		rank->qp[peer] = made(ibv_create_qp(pd, &init), "creating a QP");
		rank->directory->ranks[rank->number].qpn[peer] = rank->qp[peer]->qp_num;
	}
	rank->directory->ranks[rank->number].buffer = (uintptr_t)rank->buffer;
	rank->directory->ranks[rank->number].rkey = rank->mr->rkey;
	rank->directory->ranks[rank->number].route = own_route(rank->context);
}

static void connect_to(const struct rank *rank, unsigned int peer)
{
	static const int masks[] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
	};
	struct ibv_qp_attr attr = {
		.port_num = PORT,
		.qp_access_flags = REMOTE_ACCESS,
		.ah_attr = rank->directory->ranks[peer].route,
		.dest_qp_num = rank->directory->ranks[peer].qpn[rank->number],
		.path_mtu = IBV_MTU_1024,
		.max_dest_rd_atomic = 1,
		.max_rd_atomic = 1,
		.min_rnr_timer = 12,
		.rnr_retry = 7,
		.timeout = 14, /* with retry_cnt, gives up on a silent peer after about 0.3 s */
		.retry_cnt = 3,
	};

	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		check(ibv_modify_qp(rank->qp[peer], &attr, IBV_QP_STATE | masks[attr.qp_state]),
		      "connecting a QP");
}

static void run_rank(struct rank *rank, size_t buffer_size, void (*work)(struct rank *rank))
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	open_device(rank);
	create_objects(rank, buffer_size);
	rank_barrier(rank);
	for (unsigned int peer = 0; peer < rank->count; peer++)
		connect_to(rank, peer);
	rank_barrier(rank);
	work(rank);
	rank_barrier(rank);
	fflush(stdout);
	_exit(0);
}

int run_ranks(unsigned int count, size_t buffer_size, void (*work)(struct rank *rank))
{
	struct rank rank = { .count = count };
	pthread_barrierattr_t shared;
	int status;

	rank.directory = mmap(NULL, sizeof(*rank.directory), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	check(rank.directory == MAP_FAILED ? errno : 0, "mapping the directory");
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&rank.directory->barrier, &shared, count);
	for (rank.number = 0; rank.number < count; rank.number++) {
		pid_t child = fork();

		check(child < 0 ? errno : 0, "fork");
		if (!child)
			run_rank(&rank, buffer_size, work);
	}
	while (wait(&status) > 0)
		if (status)
			return 1;
	return 0;
}

void rank_barrier(const struct rank *rank)
{
	pthread_barrier_wait(&rank->directory->barrier);
}

struct ibv_sge rank_sge(const struct rank *rank, const void *start, size_t length)
{
	return (struct ibv_sge){ (uintptr_t)start, length, rank->mr->lkey };
}

struct ibv_send_wr rank_request(const struct rank *rank, enum ibv_wr_opcode opcode,
				struct ibv_sge *list, unsigned int count, unsigned int peer,
				const void *place)
{
	uintptr_t offset = (uintptr_t)place - (uintptr_t)rank->buffer;

	return (struct ibv_send_wr){
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.sg_list = list,
		.num_sge = (int)count,
		.wr.rdma.remote_addr = rank->directory->ranks[peer].buffer + offset,
		.wr.rdma.rkey = rank->directory->ranks[peer].rkey,
	};
}

struct ibv_wc rank_poll(const struct rank *rank)
{
	struct ibv_wc wc;
	int count;

	while (!(count = ibv_poll_cq(rank->cq, 1, &wc)))
		sched_yield();
	check(count < 0 ? EIO : 0, "polling the CQ");
	return wc;
}

struct ibv_wc rank_complete(const struct rank *rank)
{
	struct ibv_wc wc = rank_poll(rank);

	if (wc.status != IBV_WC_SUCCESS)
		errx(1, "rank %u: %s", rank->number, ibv_wc_status_str(wc.status));
	return wc;
}
