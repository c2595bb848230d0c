/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * write() and ioctl() on the umad files of three ports, in a network with a loop and a RoCE port.
 * MANAGER says whose the forwarding tables are. What one input sets, the next one meets.
 */
#include "fabric_file/fabric_file.h"
#include "fuzz.h"
#include "hosted.h"
#include "subnet/mad.h"

#include <errno.h>
#include <rdma/ib_user_mad.h>
#include <softhca/util.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define FILES 3
#define MAX_STEPS 32

static const char description[] =
	"subnet_manager: " MANAGER "\n"
	"switches: [{name: a, lid: 5, ports: 6}, {name: b, lid: 6}, {name: c, lid: 7}]\n"
	"cables: [[a/3, b/3], [b/4, c/4], [c/5, a/5]]\n"
	"devices:\n"
	"- ports: [{switch: a/1, lid: 1, gid_tbl_len: 2}]\n"
	"- ports: [{switch: b/1, lid: 2, lmc: 1, gid_tbl_len: 2}, {netdev: r, gids: [192.0.2.1]}]\n";

/* An action beyond these is a write(). */
static const uint64_t ioctls[] = { IB_USER_MAD_REGISTER_AGENT, IB_USER_MAD_REGISTER_AGENT2,
				   IB_USER_MAD_UNREGISTER_AGENT, IB_USER_MAD_ENABLE_PKEY };

static int connection;

static int64_t ask(struct control_request request, int *fd)
{
	struct control_message message = { .head = &request, .head_size = sizeof(request) };
	struct control_reply reply;

	request.version = CONTROL_VERSION;
	if (request.op == CONTROL_HELLO)
		hosted_make_hello(&message);
	return hosted_send(connection, &message, &reply, fd);
}

static int64_t call(int file, enum control_op op, uint64_t address, uint64_t argument)
{
	int fd;

	return ask((struct control_request){ .op = op,
					     .call = { hosted_identity(file), file,
						       .address = address, .argument = argument } },
		   &fd);
}

/* Whatever arrives names an agent, and a long message can be fetched whole. */
static void read_all(int file)
{
	struct {
		uint32_t size, agent;
		uint8_t rest[sizeof(struct ib_user_mad_hdr) + MAD_SIZE];
	} datagram;
	ssize_t got;

	while ((got = recv(file, &datagram, sizeof(datagram), MSG_DONTWAIT | MSG_PEEK)) > 0) {
		size_t size = got - sizeof(datagram.size);

		check(size >= sizeof(struct ib_user_mad_hdr_old) + MAD_HEADER_SIZE);
		check(datagram.agent < 32 && size <= datagram.size);
		/* As in the shim, a message with no room stays, and so do all that follow it. */
		if (datagram.size > MEMORY_SIZE)
			return;
		recv(file, &datagram, sizeof(datagram), MSG_DONTWAIT);
		if (size < datagram.size)
			check(call(file, CONTROL_READ, 0, MEMORY_SIZE) == datagram.size);
	}
}

static void take_step(const int *files, const struct step *step)
{
	size_t action = step->action / FILES;
	int file = files[step->action % FILES];
	int64_t result;

	memset(hosted_memory + COMMAND_ADDRESS, 0, sizeof(struct ib_user_mad_reg_req2));
	memcpy(hosted_memory + COMMAND_ADDRESS, step->bytes, step->size);
	if (action < ARRAY_SIZE(ioctls))
		result = call(file, CONTROL_IOCTL, COMMAND_ADDRESS, ioctls[action]);
	else
		result = call(file, CONTROL_WRITE, COMMAND_ADDRESS, step->size);
	check(result != -EPIPE && (result <= 0 || result == (int64_t)step->size));
	for (size_t i = 0; i < FILES; i++)
		read_all(files[i]);
}

static void say(const char *message)
{
	check(!message);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	static struct model_fabric fabric;

	(void)argc, (void)argv;
	check(!fabric_file_parse("", description, strlen(description), &fabric, say));
	hosted_start_on(&fabric);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int files[FILES], tables;
	struct step step;

	hosted_begin_input();
	connection = hosted_connect();
	check(ask((struct control_request){ .op = CONTROL_HELLO }, &tables) >= 0 && !close(tables));
	for (uint32_t i = 0; i < FILES; i++)
		check(!ask((struct control_request){ .op = CONTROL_OPEN,
						     .open = { .kind = CONTROL_FILE_UMAD,
							       .device = i } },
			   &files[i]));
	for (size_t i = 0; i < MAX_STEPS && next_step(&data, &size, &step); i++)
		take_step(files, &step);
	for (size_t i = 0; i < FILES; i++)
		close(files[i]);
	close(connection);
	hosted_end_input();
	return 0;
}
