/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "support.h"

#include <dirent.h>
#include <dlfcn.h>
#include <rdma/ib_user_verbs.h>
#include <sys/wait.h>

void *find_symbol(const char *name)
{
	return must_get_at(__FILE__, __LINE__, name, dlsym(RTLD_DEFAULT, name));
}

const char *line_from(int fd)
{
	static char line[256];
	ssize_t size = read(fd, line, sizeof(line) - 1);

	close(fd);
	line[size < 0 ? 0 : size] = '\0';
	line[strcspn(line, "\n")] = '\0';
	return line;
}

int lowest_free_fd(void)
{
	int fd = open("/dev/null", O_RDONLY);

	close(fd);
	return fd;
}

size_t fds_from(int first, int *fds, size_t room)
{
	DIR *listing = MUST_GET(opendir("/proc/self/fd"));
	size_t count = 0;

	for (struct dirent *entry; (entry = readdir(listing));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd < first || fd == dirfd(listing))
			continue;
		if (count < room)
			fds[count] = fd;
		count++;
	}
	closedir(listing);
	return count;
}

static bool send_command(int fd, uint32_t number, void *response, size_t response_size)
{
	struct {
		struct ib_uverbs_cmd_hdr header;
		uint64_t response;
	} command = { { number, sizeof(command) / 4, response_size / 4 }, (uintptr_t)response };

	return write(fd, &command, sizeof(command)) == sizeof(command);
}

int open_context_of(const char *node, int flags)
{
	struct ib_uverbs_get_context_resp response = { 0 };
	int fd = open(node, O_RDWR | flags);

	REQUIRE(fd >= 0, "open: %m");
	REQUIRE(send_command(fd, IB_USER_VERBS_CMD_GET_CONTEXT, &response, sizeof(response)),
		"GET_CONTEXT: %m");
	MUST(close(response.async_fd));
	return fd;
}

bool serves_commands(int fd)
{
	struct ib_uverbs_query_device_resp response = { 0 };

	return send_command(fd, IB_USER_VERBS_CMD_QUERY_DEVICE, &response, sizeof(response)) &&
	       response.phys_port_cnt == 1;
}

bool allocates_pd(int fd)
{
	struct ib_uverbs_alloc_pd_resp response;

	return send_command(fd, IB_USER_VERBS_CMD_ALLOC_PD, &response, sizeof(response));
}

bool exits_well(pid_t child)
{
	int status = -1;

	return child > 0 && waitpid(child, &status, 0) == child && !status;
}

bool holds_in_child(bool (*check)(void *argument), void *argument)
{
	pid_t child = fork();

	if (!child)
		_exit(!check(argument));
	return exits_well(child);
}

void loop_open(struct loop *loop)
{
	nic_open(&loop->nic, 256);
	nic_create_pair(&loop->nic, IBV_QPT_RC, loop->qps);
	loop->mr = nic_allocate(&loop->nic, 8 * KIB);
}

void loop_write(struct loop *loop)
{
	char *memory = loop->mr->addr;

	memory[0]++;
	transfer(loop->qps[0], IBV_WR_RDMA_WRITE, sge_at(loop->mr, 0, 4 * KIB),
		 remote_at(loop->mr, 4 * KIB));
	REQUIRE(memory[4 * KIB] == memory[0], "the write did not arrive");
}

void loop_close(struct loop *loop)
{
	MUST(ibv_destroy_qp(loop->qps[0]));
	MUST(ibv_destroy_qp(loop->qps[1]));
	nic_release(loop->mr);
	nic_close(&loop->nic);
}
