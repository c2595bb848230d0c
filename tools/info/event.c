/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "event.h"

#include "output.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void print_event_json(const char *device, const struct event *event,
			     const struct timespec *now)
{
	struct json_object *object = allocated(json_object_new_object());
	char time[32];

	snprintf(time, sizeof(time), "%lld.%03ld", (long long)now->tv_sec, now->tv_nsec / 1000000);
	json_object_object_add(object, "time", json_object_new_double_s(strtod(time, NULL), time));
	json_object_object_add(object, "device", text_to_json(device));
	json_object_object_add(object, "port",
			       event->port ? json_object_new_uint64(event->port) : NULL);
	json_object_object_add(object, "event", text_to_json(event->name));
	json_object_object_add(object, "effective_mbps",
			       event->has_speed ? json_object_new_uint64(event->speed * 100) :
						  NULL);
	print_json(object, 0);
}

static void print_event_line(const char *device, const struct event *event,
			     const struct timespec *now)
{
	struct tm local;
	char time[32];

	strftime(time, sizeof(time), "%F %T", localtime_r(&now->tv_sec, &local));
	printf("%s.%03ld  ", time, now->tv_nsec / 1000000);
	print_text(COLOUR_NONE, device);
	if (event->port)
		printf("/%u", event->port);
	fputs("  ", stdout);
	print_text(COLOUR_BOLD, event->name);
	if (event->has_speed)
		printf("  %s Gb/s", THOUSANDS(event->speed * 100));
	if (event->old_speed)
		printf(", was %s Gb/s", THOUSANDS(*event->old_speed * 100));
	putchar('\n');
}

void event_print(const char *device, const struct event *event, bool json)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	if (json)
		print_event_json(device, event, &now);
	else
		print_event_line(device, event, &now);
	fflush(stdout);
}
