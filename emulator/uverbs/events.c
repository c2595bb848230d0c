/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "uverbs/events.h"

#include "uverbs/command.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Behind a full pipe. A program this far behind is not reading at all. */
#define MAX_BACKLOG (16 << 20)

struct event_file {
	struct watch watch;	 /* the writing end; -1 once closed */
	struct context *context; /* NULL once closed */
	struct list link;
	struct file_identity identity;
	enum event_file_kind kind;
	unsigned int references;
	uint8_t *backlog;
	size_t backlog_size, backlog_room;
};

static size_t record_size(const struct event_file *file)
{
	return file->kind == EVENTS_ASYNC ? sizeof(struct ib_uverbs_async_event_desc) :
					    sizeof(struct ib_uverbs_comp_event_desc);
}

static void put_file(struct event_file *file)
{
	if (--file->references)
		return;
	free(file->backlog);
	free(file);
}

static void close_file(struct event_file *file)
{
	loop_unwatch(&file->watch);
	close(file->watch.fd);
	file->watch.fd = -1;
	if (file->context->default_events == file)
		file->context->default_events = NULL;
	file->context = NULL;
	list_remove(&file->link);
	put_file(file);
}

/* A write of up to PIPE_BUF bytes is whole or not at all, so no record is ever torn. */
static void send_backlog(struct event_file *file, bool was_waiting)
{
	size_t sent = 0;

	while (sent < file->backlog_size) {
		size_t size =
			file->backlog_size - sent < PIPE_BUF ? file->backlog_size - sent : PIPE_BUF;

		if (write(file->watch.fd, file->backlog + sent, size) < 0)
			break;
		sent += size;
	}
	file->backlog_size -= sent;
	if (file->backlog_size)
		memmove(file->backlog, file->backlog + sent, file->backlog_size);
	if (was_waiting != (file->backlog_size != 0))
		loop_watch(&file->watch, file->backlog_size ? EPOLLOUT : 0);
}

static void on_pipe(struct watch *watch, uint32_t events)
{
	struct event_file *file = container_of(watch, struct event_file, watch);

	if (events & EPOLLERR)
		close_file(file);
	else
		send_backlog(file, true);
}

static bool grow_backlog(struct event_file *file, size_t more)
{
	size_t room = (file->backlog_size + more) * 2;
	uint8_t *backlog;

	if (file->backlog_size + more <= file->backlog_room)
		return true;
	backlog = realloc(file->backlog, room);
	if (!backlog)
		return false;
	file->backlog = backlog;
	file->backlog_room = room;
	return true;
}

static bool send_record(struct event_file *file, uint64_t element, uint32_t type)
{
	/* A completion event is the first member of this. */
	struct ib_uverbs_async_event_desc record = { .element = element, .event_type = type };
	bool waiting = file->backlog_size;

	if (!file->context || file->backlog_size >= MAX_BACKLOG ||
	    !grow_backlog(file, record_size(file)))
		return false;
	memcpy(file->backlog + file->backlog_size, &record, record_size(file));
	file->backlog_size += record_size(file);
	if (!waiting)
		send_backlog(file, false);
	return true;
}

/* Moves what the pipe holds to the front of the backlog. */
static void take_back(struct event_file *file)
{
	int unread = 0;
	ssize_t taken;
	int reader;

	if (ioctl(file->watch.fd, FIONREAD, &unread) || !unread ||
	    !grow_backlog(file, (size_t)unread))
		return;
	reader = file_reopen(file->watch.fd, O_RDONLY | O_NONBLOCK);
	if (reader < 0)
		return;
	memmove(file->backlog + unread, file->backlog, file->backlog_size);
	taken = read(reader, file->backlog, (size_t)unread);
	close(reader);
	taken = taken < 0 ? 0 : taken;
	memmove(file->backlog + taken, file->backlog + unread, file->backlog_size);
	file->backlog_size += (size_t)taken;
}

static uint32_t withdraw(struct event_file *file, uint64_t element)
{
	bool waiting = file->backlog_size;
	size_t size = record_size(file);
	uint32_t withdrawn = 0;
	size_t kept = 0;

	take_back(file);
	for (size_t at = 0; at + size <= file->backlog_size; at += size) {
		if (!memcmp(file->backlog + at, &element, sizeof(element))) {
			withdrawn++;
			continue;
		}
		memmove(file->backlog + kept, file->backlog + at, size);
		kept += size;
	}
	file->backlog_size = kept;
	send_backlog(file, waiting);
	return withdrawn;
}

static int open_pipe(struct event_file *file, int *reader)
{
	struct stat status;
	int ends[2];
	int error;

	if (pipe2(ends, O_CLOEXEC))
		return errno == EMFILE ? -ENFILE : -errno;
	file->watch = (struct watch){ ends[1], on_pipe };
	if (fstat(ends[0], &status) || fcntl(ends[1], F_SETFL, O_NONBLOCK) ||
	    loop_watch(&file->watch, 0)) {
		error = -errno;
		close(ends[0]);
		close(ends[1]);
		return error;
	}
	file->identity = (struct file_identity){ status.st_dev, status.st_ino };
	*reader = ends[0];
	return 0;
}

int event_file_open(struct call *call, enum event_file_kind kind, uint64_t address, uint32_t width)
{
	struct context *context = call->context;
	struct event_file *file = calloc(1, sizeof(*file));
	int reader = -1;
	int error = file ? open_pipe(file, &reader) : -ENOMEM;

	if (error) {
		free(file);
		return refuse_call(call, -error, "the supervisor cannot make an event file");
	}
	file->context = context;
	file->kind = kind;
	file->references = 1;
	list_append(&context->event_files, &file->link);
	if (kind == EVENTS_ASYNC && !context->default_events)
		context->default_events = file;
	request_give_fd(call->request, reader, address, width);
	return 0;
}

int event_file_find(struct call *call, enum event_file_kind kind, int fd, struct event_file **file)
{
	struct file_identity identity;
	int error;

	*file = kind == EVENTS_ASYNC ? call->context->default_events : NULL;
	if (fd < 0)
		return 0;
	error = request_identify_fd(call->request, fd, &identity);
	if (error)
		return error;
	list_for_each(node, &call->context->event_files) {
		*file = container_of(node, struct event_file, link);
		if ((*file)->kind == kind &&
		    !memcmp(&(*file)->identity, &identity, sizeof(identity)))
			return 0;
	}
	return refuse_call(call, EBADF, "descriptor %d is not %s of this context", fd,
			   kind == EVENTS_ASYNC ? "an event file" : "a completion channel");
}

void event_source_open(struct event_source *source, struct event_file *file, uint64_t user_handle)
{
	*source = (struct event_source){ file, user_handle, 0 };
	if (file)
		file->references++;
}

void event_source_send(struct event_source *source, uint32_t type)
{
	if (source->file)
		source->sent += send_record(source->file, source->user_handle, type);
}

uint32_t event_source_close(struct event_source *source)
{
	struct event_file *file = source->file;

	if (!file)
		return source->sent;
	if (source->sent && file->context)
		source->sent -= withdraw(file, source->user_handle);
	source->file = NULL;
	put_file(file);
	return source->sent;
}

void events_broadcast(struct context *context, uint32_t port, uint32_t type)
{
	list_for_each(node, &context->event_files) {
		struct event_file *file = container_of(node, struct event_file, link);

		if (file->kind == EVENTS_ASYNC)
			send_record(file, port, type);
	}
}

void events_close_all(struct context *context)
{
	list_for_each(node, &context->event_files)
		close_file(container_of(node, struct event_file, link));
}
