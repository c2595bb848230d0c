/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "support.h"

#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <sys/socket.h>
#include <sys/uio.h>

#define DEVICE_GET RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET)

static struct nlmsghdr dump = { .nlmsg_len = sizeof(dump),
				.nlmsg_type = DEVICE_GET,
				.nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP,
				.nlmsg_seq = 77 };
static struct sockaddr_nl kernel = { .nl_family = AF_NETLINK };
static union {
	struct nlmsghdr header;
	char bytes[32768];
} reply;

static int open_socket(void)
{
	return socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA);
}

static uint32_t port_of(int fd)
{
	struct sockaddr_nl name = { 0 };
	socklen_t size = sizeof(name);

	assert_ok(getsockname(fd, (struct sockaddr *)&name, &size));
	assert_int_equal(size, sizeof(name));
	assert_int_equal(name.nl_family, AF_NETLINK);
	return name.nl_pid;
}

static int bind_to(int fd, uint32_t port)
{
	struct sockaddr_nl name = { .nl_family = AF_NETLINK, .nl_pid = port };

	return bind(fd, (struct sockaddr *)&name, sizeof(name));
}

/* Checks the first datagram of a dump, and closes the socket. */
static void assert_reply(int fd, ssize_t size)
{
	assert_true(size > NLMSG_HDRLEN);
	assert_int_equal(reply.header.nlmsg_type, DEVICE_GET);
	assert_non_null(memmem(reply.bytes, size, "softhca0", sizeof("softhca0")));
	for (struct nlmsghdr *at = &reply.header; NLMSG_OK(at, size); at = NLMSG_NEXT(at, size)) {
		assert_int_equal(at->nlmsg_seq, dump.nlmsg_seq);
		assert_int_equal(at->nlmsg_pid, port_of(fd));
	}
	memset(&reply, 0, sizeof(reply));
	close(fd);
}

TEST(the_socket_says_what_it_is)
{
	int lowest = lowest_free_fd(), value = 1;
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_RDMA);
	socklen_t size = sizeof(value);

	assert_int_equal(fd, lowest);
	assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
	assert_fails(recv(fd, &reply, sizeof(reply), 0), EAGAIN);
	assert_ok(setsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &value, size));
	assert_ok(setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){ 32768 }, size));
	assert_fails(setsockopt(fd, SOL_NETLINK, 99, &value, size), ENOPROTOOPT);
	assert_ok(getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &value, &size));
	assert_int_equal(value, NETLINK_RDMA);
	assert_ok(getsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &value, &size));
	assert_int_equal(value, 1);
	assert_fails(socket(AF_NETLINK, SOCK_STREAM, NETLINK_RDMA), ESOCKTNOSUPPORT);
	close(fd);
}

TEST(ports_are_given_as_the_kernel_gives_them)
{
	int first = open_socket(), second = open_socket(), copy = dup(second);

	assert_int_equal(port_of(first), 0);
	assert_ok(bind_to(first, 0));
	assert_int_equal(port_of(first), getpid());
	assert_fails(bind_to(first, 5), EINVAL);
	assert_fails(bind_to(second, getpid()), EADDRINUSE);
	assert_ok(connect(second, (struct sockaddr *)&kernel, sizeof(kernel)));
	assert_true((int32_t)port_of(copy) < 0);
	close(copy);
	close(second);
	close(first);
}

TEST(plain_calls_with_a_chosen_port)
{
	int fd = open_socket();

	assert_ok(bind_to(fd, 0x40001234));
	assert_int_equal(send(fd, &dump, sizeof(dump), 0), sizeof(dump));
	assert_reply(fd, recv(fd, &reply, sizeof(reply), 0));

	fd = open_socket();
	assert_ok(bind_to(fd, 0x40001234));
	assert_int_equal(write(fd, &dump, sizeof(dump)), sizeof(dump));
	assert_reply(fd, read(fd, &reply, sizeof(reply)));
}

TEST(replies_come_from_the_kernels_address)
{
	struct sockaddr_storage from;
	socklen_t from_size = sizeof(from);
	int fd = open_socket();

	memset(&from, 0xff, sizeof(from));
	assert_ok(sendto(fd, &dump, sizeof(dump), 0, (struct sockaddr *)&kernel, sizeof(kernel)));
	assert_reply(fd,
		     recvfrom(fd, &reply, sizeof(reply), 0, (struct sockaddr *)&from, &from_size));
	assert_int_equal(from_size, sizeof(kernel));
	assert_memory_equal(&from, &kernel, sizeof(kernel));
}

TEST(messages_in_parts_and_peeking)
{
	struct iovec out[] = { { &dump, 5 }, { (char *)&dump + 5, sizeof(dump) - 5 } };
	struct iovec in[] = { { reply.bytes, 14 }, { reply.bytes + 14, sizeof(reply) - 14 } };
	struct mmsghdr sent = { .msg_hdr = { .msg_iov = out, .msg_iovlen = 2 } };
	struct mmsghdr got = { .msg_hdr = { .msg_iov = in, .msg_iovlen = 2 } };
	int fd = open_socket();
	ssize_t size;

	assert_ok(bind_to(fd, 0x40001234));
	assert_int_equal(sendmsg(fd, &sent.msg_hdr, 0), sizeof(dump));
	size = recv(fd, NULL, 0, MSG_PEEK | MSG_TRUNC);
	assert_int_equal(recvmsg(fd, &got.msg_hdr, 0), size);
	assert_reply(fd, size);

	fd = open_socket();
	assert_int_equal(writev(fd, out, 2), sizeof(dump));
	assert_reply(fd, readv(fd, in, 2));

	fd = open_socket();
	assert_int_equal(sendmmsg(fd, &sent, 1, 0), 1);
	assert_int_equal(recvmmsg(fd, &got, 1, 0, NULL), 1);
	assert_reply(fd, got.msg_len);
}

TEST(bad_pointers_are_efault)
{
	void *volatile bad = (void *)8;
	int fd = open_socket();

	skip_if_sanitized();
	assert_fails(send(fd, bad, sizeof(dump), 0), EFAULT);
	assert_fails(sendmsg(fd, bad, 0), EFAULT);
	assert_fails(bind(fd, bad, sizeof(kernel)), EFAULT);
	assert_fails(getsockname(fd, bad, &(socklen_t){ sizeof(kernel) }), EFAULT);
	assert_ok(send(fd, &dump, sizeof(dump), 0));
	assert_fails(recvmsg(fd, bad, 0), EFAULT);
	assert_fails(recv(fd, bad, 4096, 0), EFAULT);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_socket_says_what_it_is),
		cmocka_unit_test(ports_are_given_as_the_kernel_gives_them),
		cmocka_unit_test(plain_calls_with_a_chosen_port),
		cmocka_unit_test(replies_come_from_the_kernels_address),
		cmocka_unit_test(messages_in_parts_and_peeking),
		cmocka_unit_test(bad_pointers_are_efault),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
