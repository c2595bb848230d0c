/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The socket calls, for NETLINK_RDMA. */
#include "shim/environment.h"
#include "shim/netlink.h"
#include "shim/next.h"
#include "shim/raw.h"

#include <linux/netlink.h>

int socket(int domain, int type, int protocol)
{
	if (domain != AF_NETLINK || protocol != NETLINK_RDMA || !environment_fabric())
		return NEXT(socket)(domain, type, protocol);
	return libc_result(netlink_socket(type));
}

/* Defines a hook whose result on a NETLINK_RDMA socket, called fd, is the given expression. */
#define SOCKET_HOOK(type, name, parameters, arguments, emulated)                      \
	type name parameters                                                          \
	{                                                                             \
		return is_netlink(fd) ? libc_result(emulated) : NEXT(name) arguments; \
	}

static ssize_t send_buffer(int fd, const void *buffer, size_t size, int flags,
			   const struct sockaddr *address, socklen_t address_size)
{
	struct iovec part = { (void *)buffer, size };
	struct msghdr message = { .msg_name = (void *)address,
				  .msg_namelen = address_size,
				  .msg_iov = &part,
				  .msg_iovlen = 1 };

	return netlink_send(fd, &message, flags);
}

static ssize_t receive_buffer(int fd, void *buffer, size_t size, int flags,
			      struct sockaddr *address, socklen_t *address_size)
{
	struct iovec part = { buffer, size };
	ssize_t got =
		netlink_receive(fd, &(struct msghdr){ .msg_iov = &part, .msg_iovlen = 1 }, flags);

	return got >= 0 && address && netlink_peer_name(address, address_size) ? -EFAULT : got;
}

static int transfer_many(int fd, struct mmsghdr *messages, unsigned int count, int flags,
			 bool sending)
{
	for (unsigned int i = 0; i < count; i++) {
		struct msghdr *message = &messages[i].msg_hdr;
		int each = (flags & ~MSG_WAITFORONE) |
			   (i && flags & MSG_WAITFORONE ? MSG_DONTWAIT : 0);
		ssize_t size = sending ? netlink_send(fd, message, each) :
					 netlink_receive(fd, message, each);

		if (size < 0)
			return i ? (int)i : (int)size;
		messages[i].msg_len = size;
	}
	return (int)count;
}

/* clang-format off */
SOCKET_HOOK(int, bind, (int fd, const struct sockaddr *address, socklen_t size),
	    (fd, address, size), netlink_bind(fd, address, size))
SOCKET_HOOK(int, connect, (int fd, const struct sockaddr *address, socklen_t size),
	    (fd, address, size), netlink_connect(fd, address, size))
SOCKET_HOOK(int, getsockname, (int fd, struct sockaddr *address, socklen_t *size),
	    (fd, address, size), netlink_own_name(fd, address, size))
SOCKET_HOOK(int, getpeername, (int fd, struct sockaddr *address, socklen_t *size),
	    (fd, address, size), netlink_peer_name(address, size))
SOCKET_HOOK(int, setsockopt, (int fd, int level, int option, const void *value, socklen_t size),
	    (fd, level, option, value, size), netlink_set_option(fd, level, option, value, size))
SOCKET_HOOK(int, getsockopt, (int fd, int level, int option, void *value, socklen_t *size),
	    (fd, level, option, value, size), netlink_get_option(fd, level, option, value, size))

SOCKET_HOOK(ssize_t, send, (int fd, const void *buffer, size_t size, int flags),
	    (fd, buffer, size, flags), send_buffer(fd, buffer, size, flags, NULL, 0))
SOCKET_HOOK(ssize_t, sendto,
	    (int fd, const void *buffer, size_t size, int flags, const struct sockaddr *address,
	     socklen_t address_size),
	    (fd, buffer, size, flags, address, address_size),
	    send_buffer(fd, buffer, size, flags, address, address_size))
SOCKET_HOOK(ssize_t, sendmsg, (int fd, const struct msghdr *message, int flags),
	    (fd, message, flags), netlink_send(fd, message, flags))
SOCKET_HOOK(int, sendmmsg, (int fd, struct mmsghdr *messages, unsigned int count, int flags),
	    (fd, messages, count, flags), transfer_many(fd, messages, count, flags, true))

SOCKET_HOOK(ssize_t, recv, (int fd, void *buffer, size_t size, int flags),
	    (fd, buffer, size, flags), receive_buffer(fd, buffer, size, flags, NULL, NULL))
SOCKET_HOOK(ssize_t, recvfrom,
	    (int fd, void *buffer, size_t size, int flags, struct sockaddr *address,
	     socklen_t *address_size),
	    (fd, buffer, size, flags, address, address_size),
	    receive_buffer(fd, buffer, size, flags, address, address_size))
SOCKET_HOOK(ssize_t, recvmsg, (int fd, struct msghdr *message, int flags),
	    (fd, message, flags), netlink_receive(fd, message, flags))
/* The kernel looks at the timeout only between datagrams, and every reply is already queued. */
SOCKET_HOOK(int, recvmmsg,
	    (int fd, struct mmsghdr *messages, unsigned int count, int flags,
	     struct timespec *timeout),
	    (fd, messages, count, flags, timeout),
	    transfer_many(fd, messages, count, flags | (timeout ? MSG_WAITFORONE : 0), false))
/* clang-format on */

HOOK(ssize_t, __recv_chk, (int fd, void *buffer, size_t size, size_t room, int flags))
{
	if (size > room || !is_netlink(fd))
		return NEXT(__recv_chk)(fd, buffer, size, room, flags);
	return libc_result(receive_buffer(fd, buffer, size, flags, NULL, NULL));
}

HOOK(ssize_t, __recvfrom_chk,
     (int fd, void *buffer, size_t size, size_t room, int flags, struct sockaddr *address,
      socklen_t *address_size))
{
	if (size > room || !is_netlink(fd))
		return NEXT(__recvfrom_chk)(fd, buffer, size, room, flags, address, address_size);
	return libc_result(receive_buffer(fd, buffer, size, flags, address, address_size));
}
