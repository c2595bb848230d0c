/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "runtime/client.h"

#include "cli.h"
#include "control/runtime.h"
#include "runtime/folder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

uint32_t runtime_enclosing_session(const char *folder)
{
	const char *enclosing = getenv(ENV_FABRIC);
	const char *number = getenv(ENV_SESSION);

	return enclosing && number && !strcmp(enclosing, folder) ? strtoul(number, NULL, 10) : 0;
}

static int connect_to(const char *folder, uint32_t *session)
{
	int socket = control_connect(folder);

	if (socket < 0) {
		cli_error("cannot reach the fabric in %s: %s", folder, strerror(-socket));
		return -ENOTCONN;
	}
	*session = runtime_enclosing_session(folder);
	return socket;
}

static int connect_by_name(const char *name, uint32_t *session)
{
	char base[PATH_MAX], folder[PATH_MAX];
	int error;

	if (!runtime_check_name(name))
		return -EINVAL;
	if (!runtime_find_base(base, false))
		return -ENOTCONN;
	error = runtime_folder_find(base, name, folder);
	if (!error)
		return connect_to(folder, session);
	if (error == -ENOENT)
		cli_error("no fabric named '%s' is running; 'softhca run -n %s' starts one", name,
			  name);
	else
		cli_error("cannot look for fabrics in %s: %s", base, strerror(-error));
	return -ENOTCONN;
}

int runtime_connect(const char *name, uint32_t *session)
{
	const char *enclosing = getenv(ENV_FABRIC);

	*session = 0;
	if (name)
		return connect_by_name(name, session);
	if (enclosing && *enclosing)
		return connect_to(enclosing, session);
	cli_error("no fabric: use this inside 'softhca run', or name one with -n NAME");
	return -EINVAL;
}

int runtime_receive(int socket, struct control_reply *reply, char text[CONTROL_MAX_TEXT])
{
	struct control_message message = {
		.head = reply,
		.head_size = sizeof(*reply),
		.text_size = CONTROL_MAX_TEXT,
	};
	int error;

	message.text = text;
	error = control_receive(socket, &message, 0);
	if (!error && (reply->flags & CONTROL_REPLY_NOTICE))
		cli_error("%s", text);
	return error;
}

int64_t runtime_call(int socket, struct control_request *request, const char *text,
		     size_t text_size, char answer[CONTROL_MAX_TEXT])
{
	struct control_message message = {
		.head = request,
		.head_size = sizeof(*request),
		.text = (char *)text,
		.text_size = text_size,
	};
	struct control_reply reply = { .flags = CONTROL_REPLY_NOTICE };
	int error;

	request->version = CONTROL_VERSION;
	error = text_size < CONTROL_MAX_TEXT ? control_send(socket, &message, 0) : -E2BIG;
	while (!error && (reply.flags & CONTROL_REPLY_NOTICE))
		error = runtime_receive(socket, &reply, answer);
	if (error) {
		snprintf(answer, CONTROL_MAX_TEXT, "%s",
			 error == -EPIPE ? "the fabric has ended" : strerror(-error));
		return error;
	}
	if (reply.result < 0 && !*answer)
		snprintf(answer, CONTROL_MAX_TEXT, "%s", strerror((int)-reply.result));
	return reply.result;
}
