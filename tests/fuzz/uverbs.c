/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * write() and ioctl() commands on two uverbs files, and stores into their rings.
 *
 * Handles and keys differ from run to run. So a 32-bit word 0xfefeNNNN in a step stands for the
 * word at address NNNN, where an earlier command may have put its response.
 */
#include "fuzz.h"
#include "hosted.h"

#include <errno.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define FILES 2
#define MAX_STEPS 64
#define REFERENCE 0xfefe

enum action {
	WRITE,
	IOCTL,
	SET_MEMORY, /* a 32-bit address, then bytes */
	SET_RING,   /* two 32-bit numbers whose sum is the offset, then bytes */
	ACTIONS
};

static int connection;
static int given_fds[MAX_STEPS];
static size_t given_count;

static int64_t ask(struct control_request *request, struct control_reply *reply, int *fd)
{
	struct control_message message = { .head = request, .head_size = sizeof(*request) };

	request->version = CONTROL_VERSION;
	if (request->op == CONTROL_HELLO)
		hosted_make_hello(&message);
	return hosted_send(connection, &message, reply, fd);
}

static int ask_for_fd(struct control_request request)
{
	struct control_reply reply;
	int fd;

	check(ask(&request, &reply, &fd) >= 0 && fd >= 0);
	return fd;
}

static void place_command(const struct step *step)
{
	uint32_t *words = (uint32_t *)(hosted_memory + COMMAND_ADDRESS);

	memcpy(words, step->bytes, step->size);
	for (size_t i = 0; i < step->size / sizeof(*words); i++)
		if (words[i] >> 16 == REFERENCE)
			words[i] =
				((uint32_t *)hosted_memory)[(words[i] & 0xffff) / sizeof(*words)];
}

static void call(int file, enum control_op op, uint64_t argument)
{
	struct control_request request = {
		.op = op,
		.call = { hosted_identity(file), file, .address = COMMAND_ADDRESS,
			  .argument = argument },
	};
	struct control_reply reply;
	int64_t result;
	int fd;

	while (result = ask(&request, &reply, &fd), reply.flags & CONTROL_REPLY_IDENTIFY) {
		check(request.call.named_fd_count < CONTROL_MAX_NAMED_FDS);
		request.call.named_fds[request.call.named_fd_count++] =
			(struct control_named_fd){ .fd = reply.wanted_fd,
						   .identity = hosted_identity(reply.wanted_fd) };
	}
	check(result != -EPIPE && result > -4096);
	check(result < 0 || result == (op == CONTROL_WRITE ? (int64_t)argument : 0));
	if (fd < 0)
		return;
	given_fds[given_count++] = fd;
	if (reply.fd_address <= MEMORY_SIZE - sizeof(fd))
		memcpy(hosted_memory + reply.fd_address, &fd, sizeof(fd));
}

static void take_step(const int *files, const struct step *step)
{
	const uint32_t *words = (uint32_t *)(hosted_memory + COMMAND_ADDRESS);
	int file = files[step->action / ACTIONS % FILES];
	size_t address;

	place_command(step);
	switch (step->action % ACTIONS) {
	case WRITE:
		call(file, CONTROL_WRITE, step->size);
		break;
	case IOCTL:
		call(file, CONTROL_IOCTL, RDMA_VERBS_IOCTL);
		break;
	case SET_MEMORY:
		address = words[0] % MEMORY_SIZE;
		if (step->size > 4)
			memmove(hosted_memory + address, words + 1,
				MIN(step->size - 4, MEMORY_SIZE - address));
		break;
	default:
		if (step->size > 8 &&
		    pwrite(file, words + 2, step->size - 8, words[0] + words[1]) < 0)
			check(errno == EPERM);
	}
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc, (void)argv;
	hosted_start();
	return 0;
}

/* The first byte picks each file's device. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int files[FILES];
	struct step step;

	if (!size--)
		return 0;
	hosted_begin_input();
	connection = hosted_connect();
	close(ask_for_fd((struct control_request){ .op = CONTROL_HELLO }));
	for (unsigned int i = 0; i < FILES; i++)
		files[i] = ask_for_fd((struct control_request){
			.op = CONTROL_OPEN,
			.open = { .kind = CONTROL_FILE_UVERBS, .device = data[0] >> i & 1 } });
	data++;
	for (size_t i = 0; i < MAX_STEPS && next_step(&data, &size, &step); i++)
		take_step(files, &step);

	while (given_count)
		close(given_fds[--given_count]);
	for (size_t i = 0; i < FILES; i++)
		close(files[i]);
	close(connection);
	hosted_end_input();
	return 0;
}
