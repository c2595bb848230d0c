/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Commands written straight to the device: malformed ones, and those that librdmacm avoids. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <arpa/inet.h>
#include <cmocka.h>
#include <errno.h>
#include <fcntl.h>
#include <rdma/rdma_user_cm.h>
#include <string.h>
#include <unistd.h>

enum {
	CMD_WRITE_EVENT = 24
};
enum {
	EVENT_ADDR_RESOLVED = 0,
	EVENT_ROUTE_RESOLVED = 2,
	EVENT_USER = 18
};

static int channel;
static uint32_t id;

/* These return 0 or the errno. */
static int submit(int fd, uint32_t number, const void *body, size_t size, size_t response_size)
{
	struct {
		struct rdma_ucm_cmd_hdr header;
		uint8_t body[512];
	} message = { { number, (uint16_t)size, (uint16_t)response_size }, { 0 } };
	ssize_t total = (ssize_t)(sizeof(message.header) + size);

	memcpy(message.body, body, size);
	return write(fd, &message, (size_t)total) == total ? 0 : errno;
}

#define SUBMIT(name, body, response_size) \
	submit(channel, RDMA_USER_CM_CMD_##name, &(body), sizeof(body), response_size)

static int open_channel(void)
{
	int fd = open("/dev/infiniband/rdma_cm", O_RDWR | O_CLOEXEC);

	assert_true(fd >= 0);
	assert_int_equal(fcntl(fd, F_SETFL, O_NONBLOCK), 0);
	return fd;
}

static int set_up(void **state)
{
	struct rdma_ucm_create_id create = { 7, (uintptr_t)&id, .ps = RDMA_PS_TCP };

	(void)state;
	channel = open_channel();
	return SUBMIT(CREATE_ID, create, sizeof(id));
}

static int tear_down(void **state)
{
	(void)state;
	return close(channel);
}

static struct rdma_ucm_event_resp next_event(void)
{
	struct rdma_ucm_event_resp event = { 0 };
	struct rdma_ucm_get_event get = { (uintptr_t)&event };

	assert_int_equal(SUBMIT(GET_EVENT, get, sizeof(event)), 0);
	assert_int_equal(event.uid, 7);
	return event;
}

static void malformed_commands_are_refused(void **state)
{
	struct rdma_ucm_cmd_hdr header = { RDMA_USER_CM_CMD_LISTEN, .in = 8 };
	struct rdma_ucm_create_id create = { .response = (uintptr_t)&header, .ps = 5 };
	struct rdma_ucm_bind bind = { id, sizeof(struct sockaddr_in6), .addr.ss_family = AF_INET };
	struct rdma_ucm_query query = { (uintptr_t)&bind, id, .option = 9 };

	(void)state;
	assert_int_equal(write(channel, &header, sizeof(header) - 1), -1);
	assert_int_equal(errno, EINVAL);
	assert_int_equal(write(channel, &header, sizeof(header)), -1);
	assert_int_equal(errno, EINVAL);
	assert_int_equal(submit(channel, 99, &id, sizeof(id), 0), EINVAL);
	assert_int_equal(SUBMIT(GET_OPTION, id, 0), ENOSYS);
	assert_int_equal(SUBMIT(CREATE_ID, create, 3), ENOSPC);
	assert_int_equal(SUBMIT(CREATE_ID, create, 4), EINVAL);
	create = (struct rdma_ucm_create_id){ .response = 1, .ps = RDMA_PS_TCP };
	assert_int_equal(SUBMIT(CREATE_ID, create, 4), EFAULT);
	assert_int_equal(SUBMIT(BIND, bind, 0), EINVAL);
	assert_int_equal(SUBMIT(QUERY, query, sizeof(bind)), ENOSYS);
	assert_int_equal(SUBMIT(CONNECT, id, 0), EINVAL);
}

static void an_id_belongs_to_one_channel(void **state)
{
	struct rdma_ucm_listen listen = { .id = id + 1000 };
	uint32_t reported;
	struct rdma_ucm_migrate_id migrate = { (uintptr_t)&reported, id, STDERR_FILENO };
	int other = open_channel();

	(void)state;
	assert_int_equal(SUBMIT(LISTEN, listen, 0), ENOENT);
	listen.id = id;
	assert_int_equal(submit(other, RDMA_USER_CM_CMD_LISTEN, &listen, sizeof(listen), 0),
			 EINVAL);
	assert_int_equal(SUBMIT(MIGRATE_ID, migrate, sizeof(reported)), EINVAL);
	close(other);
	migrate.fd = (uint32_t)other;
	assert_int_equal(SUBMIT(MIGRATE_ID, migrate, sizeof(reported)), ENOENT);
}

static void the_commands_of_old_libraries_work(void **state)
{
	struct sockaddr_in loopback = { AF_INET, htons(7471), { htonl(INADDR_LOOPBACK) }, { 0 } };
	struct rdma_ucm_bind_ip bind = { .addr.sin6_family = AF_INET, .id = id };
	struct rdma_ucm_resolve_ip resolve = { .id = id };
	struct rdma_ucm_resolve_route route = { id, 1000 };
	struct rdma_ucm_query_route_resp response = { .ibdev_index = 0xabcd };
	struct rdma_ucm_query query = { (uintptr_t)&response, id, 0 };

	(void)state;
	memcpy(&resolve.dst_addr, &loopback, sizeof(loopback));
	assert_int_equal(SUBMIT(BIND_IP, bind, 0), 0);
	assert_int_equal(SUBMIT(RESOLVE_IP, resolve, 0), 0);
	assert_int_equal(next_event().event, EVENT_ADDR_RESOLVED);
	assert_int_equal(SUBMIT(RESOLVE_ROUTE, route, 0), 0);
	assert_int_equal(next_event().event, EVENT_ROUTE_RESOLVED);
	assert_int_equal(
		SUBMIT(QUERY_ROUTE, query, offsetof(struct rdma_ucm_query_route_resp, ibdev_index)),
		0);
	assert_int_equal(be64toh(response.node_guid), 0x02005efffe000a00);
	assert_int_equal(response.num_paths, 1);
	assert_int_equal(ntohs(response.ib_route[0].dlid), 10);
	assert_int_equal(response.ib_route[0].rate, 16);
	assert_memory_equal(&response.dst_addr, &loopback, sizeof(loopback));
	assert_int_equal(response.ibdev_index, 0xabcd);
}

static void a_program_may_queue_an_event_of_its_own(void **state)
{
	uint32_t body[] = { id, 0, EVENT_ADDR_RESOLVED, 5, 0x1111, 0x2222 };
	struct rdma_ucm_get_event nowhere = { 1 };

	(void)state;
	assert_int_equal(submit(channel, CMD_WRITE_EVENT, body, sizeof(body), 0), EINVAL);
	body[2] = EVENT_USER;
	assert_int_equal(submit(channel, CMD_WRITE_EVENT, body, sizeof(body), 0), 0);
	assert_int_equal(SUBMIT(GET_EVENT, nowhere, sizeof(struct rdma_ucm_event_resp)), EFAULT);

	struct rdma_ucm_event_resp event = next_event();

	assert_int_equal(event.event, EVENT_USER);
	assert_int_equal(event.status, 5);
	assert_memory_equal(&event.param, &body[4], 8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(malformed_commands_are_refused, set_up, tear_down),
		cmocka_unit_test_setup_teardown(an_id_belongs_to_one_channel, set_up, tear_down),
		cmocka_unit_test_setup_teardown(the_commands_of_old_libraries_work, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(a_program_may_queue_an_event_of_its_own, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
