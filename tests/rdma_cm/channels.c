/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Event channels as files: blocking, signals, polling, and ids that move between them. */
#include "support.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <unistd.h>

#define TICK_US 20000

static struct rdma_cm_id *with_event(void)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);

	resolve_address(id, NULL, LOOPBACK);
	return id;
}

static void move(struct rdma_cm_id *id, struct rdma_event_channel *to)
{
	struct rdma_event_channel *from = id->channel;

	assert_int_equal(rdma_migrate_id(id, to), 0);
	assert_false(readable(from, 0));
	rdma_destroy_event_channel(from);
}

static void an_empty_channel_does_not_block_if_asked(void **state)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);
	struct rdma_cm_event *event;

	(void)state;
	assert_int_equal(fcntl(id->channel->fd, F_SETFL, O_NONBLOCK), 0);
	assert_refused(rdma_get_cm_event(id->channel, &event), EAGAIN);
	resolve_address(id, NULL, LOOPBACK);
	expect(id, RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_refused(rdma_get_cm_event(id->channel, &event), EAGAIN);
}

static void a_channel_is_readable_exactly_while_events_wait(void **state)
{
	struct rdma_cm_id *ids[12] = { with_event() };
	struct rdma_event_channel *channel = ids[0]->channel;

	(void)state;
	for (size_t i = 1; i < 12; i++) {
		ids[i] = with_event();
		move(ids[i], channel);
	}
	for (size_t i = 0; i < 11; i++)
		expect(ids[i], RDMA_CM_EVENT_ADDR_RESOLVED);
	assert_true(readable(channel, 0));
	destroy_id(ids[11]);
	assert_false(readable(channel, 0));
}

static void every_event_wakes_an_edge_triggered_epoll(void **state)
{
	struct rdma_cm_id *id = with_event();
	struct epoll_event watch = { .events = EPOLLIN | EPOLLET };
	int epoll = epoll_create1(EPOLL_CLOEXEC);

	(void)state;
	assert_int_equal(epoll_ctl(epoll, EPOLL_CTL_ADD, id->channel->fd, &watch), 0);
	assert_int_equal(epoll_wait(epoll, &watch, 1, PATIENCE_MS), 1);
	assert_int_equal(epoll_wait(epoll, &watch, 1, 0), 0);
	move(with_event(), id->channel);
	assert_int_equal(epoll_wait(epoll, &watch, 1, PATIENCE_MS), 1);
	close(epoll);
}

static void ignore_tick(int signal)
{
	(void)signal;
}

static void set_ticking(int flags, suseconds_t interval)
{
	struct sigaction action = { .sa_handler = ignore_tick, .sa_flags = flags };
	struct itimerval timer = { { 0, interval }, { 0, interval } };

	assert_int_equal(sigaction(SIGALRM, &action, NULL), 0);
	assert_int_equal(setitimer(ITIMER_REAL, &timer, NULL), 0);
}

static void a_signal_interrupts_the_wait(void **state)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);
	struct rdma_cm_event *event;

	(void)state;
	set_ticking(0, TICK_US);
	assert_refused(rdma_get_cm_event(id->channel, &event), EINTR);
	set_ticking(SA_RESTART, 0);
}

static void *resolve_after_some_ticks(void *id)
{
	sigset_t alarm;

	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	pthread_sigmask(SIG_BLOCK, &alarm, NULL);
	usleep(5 * TICK_US);
	rdma_resolve_addr(id, NULL, address(LOOPBACK, SERVICE), 1000);
	return NULL;
}

static void a_wait_restarts_and_holds_up_no_other_thread(void **state)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);
	struct rdma_cm_event *event;
	pthread_t thread;

	(void)state;
	assert_int_equal(pthread_create(&thread, NULL, resolve_after_some_ticks, id), 0);
	set_ticking(SA_RESTART, TICK_US);
	assert_int_equal(rdma_get_cm_event(id->channel, &event), 0);
	set_ticking(SA_RESTART, 0);
	assert_int_equal(pthread_join(thread, NULL), 0);
	assert_int_equal(event->event, RDMA_CM_EVENT_ADDR_RESOLVED);
	rdma_ack_cm_event(event);
}

static void a_listener_takes_its_requests_along(void **state)
{
	struct rdma_cm_id *listener = listening(RDMA_PS_TCP, LOOPBACK);
	struct rdma_cm_id *client = requesting(NULL, LOOPBACK);

	(void)state;
	assert_true(readable(listener->channel, PATIENCE_MS));
	move(listener, rdma_create_event_channel());
	accepting(listener);
	expect(client, RDMA_CM_EVENT_ESTABLISHED);
}

static void a_synchronous_id_returns_its_events_as_errors(void **state)
{
	struct rdma_conn_param parameters = { .qp_num = 1 };
	struct rdma_cm_id *id;

	(void)state;
	assert_int_equal(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP), 0);
	assert_refused(rdma_resolve_addr(id, NULL, address("203.0.113.7", 1), 1000), ETIMEDOUT);
	resolve_address(id, NULL, LOOPBACK);
	assert_int_equal(rdma_resolve_route(id, 1000), 0);
	assert_refused(rdma_connect(id, &parameters), ECONNREFUSED);
	assert_int_equal(rdma_destroy_id(id), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_empty_channel_does_not_block_if_asked),
		TEST(a_channel_is_readable_exactly_while_events_wait),
		TEST(every_event_wakes_an_edge_triggered_epoll),
		TEST(a_signal_interrupts_the_wait),
		TEST(a_wait_restarts_and_holds_up_no_other_thread),
		TEST(a_listener_takes_its_requests_along),
		TEST(a_synchronous_id_returns_its_events_as_errors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
