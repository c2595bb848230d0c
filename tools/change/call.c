/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "change/call.h"

#include "cli.h"
#include "commands.h"
#include "runtime/client.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

bool parse_change_target(const char *text, struct control_target *target)
{
	struct cli_target parsed;

	if (!cli_parse_target(text, &parsed))
		return false;
	if (parsed.has_port && !parsed.port) {
		cli_error("%s has no port 0; ports count from 1", parsed.device);
		return false;
	}
	snprintf(target->device, sizeof(target->device), "%s", parsed.device);
	target->port = parsed.port;
	return true;
}

static int exit_status(int64_t error)
{
	return error == -EINVAL || error == -ENODEV ? EXIT_USAGE : EXIT_FAILURE;
}

int call_fabric(const char *name, struct control_request *request, struct control_target *target,
		const char *text, size_t text_size)
{
	int socket = runtime_connect(name, &target->session);
	char answer[CONTROL_MAX_TEXT];
	int64_t result;

	if (socket < 0)
		return exit_status(socket);
	result = runtime_call(socket, request, text, text_size, answer);
	close(socket);
	if (result >= 0)
		return EXIT_SUCCESS;
	cli_error("%s", answer);
	return exit_status(result);
}
