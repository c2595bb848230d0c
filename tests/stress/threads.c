/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* stress_threads SCENARIO: the verbs that the manual calls thread-safe, from many threads. */
#include "rig/nic.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 4
#define MESSAGES 2000 /* from each thread */
#define WINDOW 8      /* messages of one thread in flight */

typedef void *thread_work(void *number);

static struct nic nic;

static void start_threads(pthread_t *threads, thread_work *work)
{
	for (uintptr_t i = 0; i < THREADS; i++)
		MUST(pthread_create(&threads[i], NULL, work, (void *)i));
}

static void join_threads(const pthread_t *threads)
{
	for (int i = 0; i < THREADS; i++)
		MUST(pthread_join(threads[i], NULL));
}

static void run_threads(thread_work *work)
{
	pthread_t threads[THREADS];

	start_threads(threads, work);
	join_threads(threads);
}

/* All threads post to one QP and to its peer, and each handles whatever completion it polls. */
static struct {
	struct ibv_qp *qps[2];
	struct ibv_mr *inbox; /* a word for each receive */
	_Atomic unsigned int sent[THREADS];
	_Atomic unsigned int receives_posted, received;
} one;

static bool handle_completion(void)
{
	struct ibv_wc wc;

	if (!poll_one(nic.cq, &wc))
		return false;
	require_success(&wc);
	if (wc.opcode == IBV_WC_SEND) {
		one.sent[wc.wr_id]++;
	} else {
		REQUIRE(((uint64_t *)one.inbox->addr)[wc.wr_id] == wc.imm_data,
			"a receive completed without its bytes");
		one.received++;
	}
	return true;
}

static bool may_post(uintptr_t thread, unsigned int posted)
{
	while (handle_completion())
		continue;
	return posted - one.sent[thread] < WINDOW;
}

static void *share_one_qp(void *number)
{
	uintptr_t thread = (uintptr_t)number;

	for (unsigned int i = 0; i < MESSAGES; i++) {
		uint64_t message = thread * MESSAGES + i + 1;
		struct ibv_sge sge = { (uintptr_t)&message, sizeof(message), 0 };
		struct ibv_send_wr wr =
			request_for(IBV_WR_SEND_WITH_IMM, &sge, (struct remote){ 0 });
		unsigned int slot;

		AWAIT(may_post(thread, i), "the window stayed full");
		slot = one.receives_posted++;
		post_receive(one.qps[1], slot, sge_at(one.inbox, slot * sizeof(message), 8));
		wr.wr_id = thread;
		wr.imm_data = message;
		wr.send_flags |= IBV_SEND_INLINE;
		post_request(one.qps[0], &wr);
	}
	AWAIT(may_post(thread, MESSAGES + WINDOW - 1), "sends did not complete");
	return NULL;
}

static void shared_qp(void)
{
	static bool seen[THREADS * MESSAGES + 1];

	nic.cap.max_inline_data = sizeof(uint64_t);
	nic_create_pair(&nic, IBV_QPT_RC, one.qps);
	one.inbox = nic_allocate(&nic, sizeof(uint64_t) * THREADS * MESSAGES);
	run_threads(share_one_qp);
	AWAIT(!handle_completion() && one.received == THREADS * MESSAGES, "receives are missing");
	for (int i = 0; i < THREADS * MESSAGES; i++) {
		uint64_t message = ((uint64_t *)one.inbox->addr)[i];

		REQUIRE(message && message < ARRAY_SIZE(seen) && !seen[message],
			"message %" PRIu64 " came twice, or was never sent", message);
		seen[message] = true;
	}
}

/* Makes two QPs and a region, checks a write and a send between them, and destroys it all. */
static void short_connection(const struct nic *on, uint64_t seed)
{
	size_t size = 1 + random_size(&seed, 17);
	struct ibv_mr *mr = nic_allocate(on, 3 * size);
	const char *bytes = mr->addr;
	struct ibv_qp *qps[2];

	nic_create_pair(on, IBV_QPT_RC, qps);
	pattern_fill(mr->addr, size, seed);
	transfer(qps[0], IBV_WR_RDMA_WRITE, sge_at(mr, 0, size), remote_at(mr, size));
	post_receive(qps[0], 0, sge_at(mr, 2 * size, size));
	transfer(qps[1], IBV_WR_SEND, sge_at(mr, size, size), (struct remote){ 0 });
	await_success(on->cq);
	REQUIRE(pattern_matches(bytes + 2 * size, size, seed), "%zu wrong bytes", size);
	MUST(ibv_destroy_qp(qps[0]));
	MUST(ibv_destroy_qp(qps[1]));
	nic_release(mr);
}

static void *churn_in_shared_context(void *number)
{
	for (unsigned int i = 0; i < 40; i++) {
		struct nic own = nic;

		own.cq = MUST_GET(ibv_create_cq(nic.context, 4, NULL, NULL, 0));
		short_connection(&own, (uintptr_t)number << 16 | i);
		MUST(ibv_destroy_cq(own.cq));
	}
	return NULL;
}

static void in_own_context(uint64_t seed)
{
	struct nic own;

	nic_open(&own, 4);
	short_connection(&own, seed);
	nic_close(&own);
}

static void *churn_contexts(void *number)
{
	for (unsigned int i = 0; i < 15; i++)
		in_own_context((uintptr_t)number << 16 | i);
	return NULL;
}

static void objects(void)
{
	run_threads(churn_in_shared_context);
}

static void contexts(void)
{
	run_threads(churn_contexts);
}

/* Threads 0 and 1 play ping-pong, as do 2 and 3. Each sleeps on its own completion channel. */
static struct ibv_qp *players[THREADS];

static void sleep_until_received(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	struct ibv_cq *signalled;
	void *cq_context;

	for (;;) {
		MUST(ibv_req_notify_cq(cq, 0));
		while (poll_one(cq, &wc)) {
			require_success(&wc);
			if (wc.opcode == IBV_WC_RECV)
				return;
		}
		MUST(ibv_get_cq_event(cq->channel, &signalled, &cq_context));
		REQUIRE(signalled == cq, "an event came for another CQ");
		ibv_ack_cq_events(cq, 1);
	}
}

static void *play(void *number)
{
	uintptr_t thread = (uintptr_t)number;
	struct ibv_qp *qp = players[thread];
	struct ibv_mr *mr = nic_allocate(&nic, 2 * sizeof(uint64_t));
	struct ibv_sge out = sge_at(mr, 0, 8), in = sge_at(mr, 8, 8);
	struct ibv_send_wr wr = request_for(IBV_WR_SEND, &out, (struct remote){ 0 });
	uint64_t *words = mr->addr;

	wr.send_flags |= IBV_SEND_INLINE;
	for (uint64_t stroke = 0; stroke < MESSAGES; stroke++) {
		if (stroke % 2 == thread % 2) {
			words[0] = stroke;
			post_request(qp, &wr);
			continue;
		}
		post_receive(qp, 0, in);
		sleep_until_received(qp->recv_cq);
		REQUIRE(words[1] == stroke, "stroke %" PRIu64 " is wrong", stroke);
	}
	return NULL;
}

static void events(void)
{
	struct nic own = nic;

	own.cap.max_inline_data = sizeof(uint64_t);
	for (int i = 0; i < THREADS; i++) {
		struct ibv_comp_channel *channel = MUST_GET(ibv_create_comp_channel(nic.context));

		own.cq = MUST_GET(ibv_create_cq(nic.context, 8, NULL, channel, 0));
		players[i] = nic_create_qp(&own, IBV_QPT_RC);
	}
	for (int i = 0; i < THREADS; i++)
		nic_connect(&nic, players[i], players[i ^ 1]->qp_num, 0);
	run_threads(play);
}

/* Each thread writes to a region until the main thread takes it away. */
static struct {
	struct ibv_mr *mr;
	struct remote remote;
	_Atomic unsigned int writers;
} doomed;

static void *write_until_refused(void *number)
{
	struct nic own = nic;
	struct ibv_mr *source = nic_allocate(&nic, MIB >> (4 * (uintptr_t)number));
	struct ibv_sge sge = sge_at(source, 0, source->length);
	struct ibv_send_wr wr = request_for(IBV_WR_RDMA_WRITE, &sge, doomed.remote);
	struct ibv_qp *qps[2];
	struct ibv_wc wc;

	own.cq = MUST_GET(ibv_create_cq(nic.context, 4, NULL, NULL, 0));
	nic_create_pair(&own, IBV_QPT_RC, qps);
	wr.wr.rdma.remote_addr += (uintptr_t)number * MIB;
	memset(source->addr, 0xff, source->length);
	doomed.writers++;
	do {
		post_request(qps[0], &wr);
		wc = await_completion(own.cq);
	} while (wc.status == IBV_WC_SUCCESS);
	REQUIRE(wc.status == IBV_WC_REM_ACCESS_ERR, "%s", ibv_wc_status_str(wc.status));
	return NULL;
}

static void deregistration(void)
{
	void *memory = map_private(THREADS * MIB);
	pthread_t threads[THREADS];

	for (int round = 0; round < 10; round++) {
		doomed.mr = nic_register(&nic, memory, THREADS * MIB);
		doomed.remote = remote_at(doomed.mr, 0);
		doomed.writers = 0;
		start_threads(threads, write_until_refused);
		AWAIT(doomed.writers == THREADS, "the writers did not start");
		MUST(ibv_dereg_mr(doomed.mr));
		memset(memory, 0, THREADS * MIB);
		join_threads(threads);
		REQUIRE(all_bytes_are(memory, THREADS * MIB, 0), "bytes landed after ibv_dereg_mr");
	}
}

/* A child opens the device afresh, whatever the parent's other threads were doing. */
static void forks(void)
{
	pthread_t threads[THREADS];
	int status;

	start_threads(threads, churn_in_shared_context);
	for (unsigned int i = 0; i < 20; i++) {
		pid_t child = fork_tied();

		if (!child) {
			in_own_context(i);
			_exit(0);
		}
		REQUIRE(waitpid(child, &status, 0) == child && !status, "a child failed");
	}
	join_threads(threads);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "shared-qp", shared_qp },
		{ "objects", objects },
		{ "contexts", contexts },
		{ "events", events },
		{ "deregistration", deregistration },
		{ "forks", forks },
	};

	for (size_t i = 0; argc == 2 && i < ARRAY_SIZE(scenarios); i++) {
		if (!strcmp(argv[1], scenarios[i].name)) {
			nic_open(&nic, 4 * THREADS * WINDOW);
			scenarios[i].run();
			/* As in crew_run(), the device releases what is left. */
			_exit(0);
		}
	}
	DIE("usage: %s SCENARIO", argv[0]);
}
