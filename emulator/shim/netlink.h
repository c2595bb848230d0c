/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Makes the supervisor's unix socket pass for a NETLINK_RDMA one. Each takes a checked fd. */
#ifndef EMULATOR_SHIM_NETLINK_H
#define EMULATOR_SHIM_NETLINK_H

#include "shim/fd_table.h"

#include <sys/socket.h>

static inline bool is_netlink(int fd)
{
	return fd_kind(fd) == FD_NETLINK && fd_checked_kind(fd) == FD_NETLINK;
}

int netlink_socket(int type);
int netlink_bind(int fd, const struct sockaddr *address, socklen_t size);
int netlink_connect(int fd, const struct sockaddr *address, socklen_t size);
int netlink_own_name(int fd, struct sockaddr *address, socklen_t *size);
int netlink_peer_name(struct sockaddr *address, socklen_t *size);
int netlink_set_option(int fd, int level, int option, const void *value, socklen_t size);
int netlink_get_option(int fd, int level, int option, void *value, socklen_t *size);
ssize_t netlink_send(int fd, const struct msghdr *message, int flags);
ssize_t netlink_receive(int fd, struct msghdr *message, int flags);

#endif
