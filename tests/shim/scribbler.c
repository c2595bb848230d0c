/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Usage: shim_scribbler SEED ROUNDS. A child writes noise over its own rings and has the device
 * look at them. The child may die of that; the supervisor and the parent's traffic must go on.
 */
#include "support.h"

#include <rdma/ib_user_verbs.h>
#include <signal.h>
#include <softhca/rings.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define MAX_RINGS 16

struct rings {
	struct {
		uint32_t *words;
		uint32_t count;
	} each[MAX_RINGS];
	uint32_t count;
};

/* The kernel joins neighbouring mappings, so a ring is known by its header. */
static void add_rings(struct rings *rings, uintptr_t start, uintptr_t end)
{
	for (; start < end && rings->count < MAX_RINGS; start += 4 * KIB) {
		const struct softhca_ring *ring = (void *)start;
		size_t slots = (size_t)ring->index_mask + 1;

		if (slots < 2 || slots & (slots - 1) || ring->log2_slot_size - 4 > 8 ||
		    sizeof(*ring) + (slots << ring->log2_slot_size) > end - start)
			continue;
		rings->each[rings->count].words = (uint32_t *)start;
		rings->each[rings->count++].count =
			(sizeof(*ring) + (slots << ring->log2_slot_size)) / 4;
	}
}

static void find_rings(struct rings *rings, int fd)
{
	FILE *maps = MUST_GET(fopen("/proc/self/maps", "r"));
	char line[512], inode[32];
	struct stat file;

	MUST(fstat(fd, &file));
	snprintf(inode, sizeof(inode), " %lu ", (unsigned long)file.st_ino);
	while (rings->count < MAX_RINGS && fgets(line, sizeof(line), maps)) {
		char *rest;
		uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, NULL, 16);

		if (!strstr(line, inode) || !strstr(line, " rw-s ") || !strstr(line, "memfd:"))
			continue;
		add_rings(rings, start, end);
	}
	fclose(maps);
	REQUIRE(rings->count >= 5, "only %u rings are mapped", rings->count);
}

/* Mostly the header and the first slots, where it matters, and with numbers of every size. */
static void scribble(const struct rings *rings, uint64_t *seed)
{
	static const size_t fields[] = { offsetof(struct softhca_ring, log2_slot_size),
					 offsetof(struct softhca_ring, index_mask),
					 offsetof(struct softhca_ring, producer),
					 offsetof(struct softhca_ring, consumer),
					 offsetof(struct softhca_ring, poll_lock) };

	for (uint32_t n = 1 + random_size(seed, 9); n; n--) {
		uint32_t ring = random_below(seed, rings->count), words = rings->each[ring].count;
		uint32_t at = random_below(seed, 4) ?
				      random_below(seed, words < 1024 ? words : 1024) :
				      fields[random_below(seed, ARRAY_SIZE(fields))] / 4;

		rings->each[ring].words[at] =
			random_below(seed, 2) ? random_size(seed, 31) : random_next(seed);
	}
}

/* Without the provider, which would trip over the rings first. */
static void ring_doorbell(struct ibv_qp *qp)
{
	struct ib_uverbs_post_send_resp response;
	struct {
		struct ib_uverbs_cmd_hdr header;
		uint64_t response;
		uint32_t qp_handle, wr_count, sge_count, wqe_size;
	} command = { .header = { IB_USER_VERBS_CMD_POST_SEND, sizeof(command) / 4, 1 },
		      .response = (uintptr_t)&response,
		      .qp_handle = qp->handle };

	REQUIRE(write(qp->context->cmd_fd, &command, sizeof(command)) > 0 || errno != EIO,
		"the supervisor is gone");
}

/* Sends that find no receive are retried by the supervisor, so it reads the rings too. */
static _Noreturn void misbehave(uint64_t seed)
{
	struct rings rings = { 0 };
	struct ibv_send_wr send;
	struct ibv_sge payload;
	struct loop loop;

	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	loop_open(&loop);
	payload = sge_at(loop.mr, 0, 32);
	send = request_for(IBV_WR_SEND, &payload, (struct remote){ 0 });
	for (int i = 0; i < 8; i++) {
		if (i < 3)
			post_receive(loop.qps[1], i, sge_at(loop.mr, 4 * KIB, 64));
		post_request(loop.qps[0], &send);
	}
	find_rings(&rings, loop.nic.context->cmd_fd);
	for (int i = 0; i < 4; i++) {
		scribble(&rings, &seed);
		sleep_ms(1);
		ring_doorbell(loop.qps[i % 2]);
	}
	if (random_below(&seed, 2)) {
		ibv_modify_qp(loop.qps[0], &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
			      IBV_QP_STATE);
		ibv_modify_qp(loop.qps[1], &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
			      IBV_QP_STATE);
	}
	_exit(0);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 3, "usage: shim_scribbler SEED ROUNDS");
	for (uint64_t round = 0; round < parse_number(argv[2]); round++) {
		uint64_t seed = parse_number(argv[1]) + round;
		pid_t child = fork();
		struct loop loop;
		int status = 0;

		if (!child)
			misbehave(seed);
		loop_open(&loop);
		do
			loop_write(&loop);
		while (sleep_ms(1), !waitpid(child, &status, WNOHANG));
		REQUIRE(WIFSIGNALED(status) || !status, "seed %lu failed", (unsigned long)seed);
		loop_write(&loop);
		loop_close(&loop);
	}
	return 0;
}
