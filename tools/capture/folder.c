/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "folder.h"

#include "cli.h"

#include <sysfs_read.h>

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static const char use_default[] = "using the default";

struct folder subfolder(const char *parent, const char *format, ...)
{
	struct folder folder;
	size_t length = snprintf(folder.path, sizeof(folder.path), "%s/", parent);
	va_list args;

	va_start(args, format);
	if (length < sizeof(folder.path))
		vsnprintf(folder.path + length, sizeof(folder.path) - length, format, args);
	va_end(args);
	return folder;
}

void warn_of(const struct folder *folder, const char *file, const char *format, ...)
{
	char message[FILE_TEXT_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	cli_error("warning: %s/%s: %s", folder->path, file, message);
}

bool read_file(const struct folder *folder, const char *file, enum presence presence,
	       const char *instead, char text[FILE_TEXT_SIZE])
{
	int error = softhca_sysfs_read(text, FILE_TEXT_SIZE, folder->path, "%s", file);

	if (error && (error != ENOENT || presence == EXPECTED))
		warn_of(folder, file, "%s; %s", error == ENOENT ? "missing" : strerror(error),
			instead);
	return !error;
}

bool read_number(const struct folder *folder, const char *file, enum presence presence,
		 uint64_t max, uint64_t *value)
{
	char text[FILE_TEXT_SIZE], message[FILE_TEXT_SIZE];
	const struct model_error error = { message, sizeof(message) };
	uint64_t number;

	if (!read_file(folder, file, presence, use_default, text))
		return false;
	text[strcspn(text, ":")] = '\0';
	if (model_parse_number(text, 0, max, &number, &error)) {
		warn_of(folder, file, "%s; %s", message, use_default);
		return false;
	}
	*value = number;
	return true;
}

bool read_key(const struct folder *folder, const char *file, enum presence presence,
	      const struct key *key, void *target)
{
	char text[FILE_TEXT_SIZE], message[FILE_TEXT_SIZE];
	const struct model_error error = { message, sizeof(message) };

	if (!read_file(folder, file, presence, use_default, text))
		return false;
	if (!key_parse(key, text, target, &error))
		return true;
	warn_of(folder, file, "can't use " MODEL_QUOTE "; leaving it out", text);
	return false;
}

bool make_printable(char *text, size_t size)
{
	bool too_long = strlen(text) >= size, unsafe;
	char *shown;

	if (too_long)
		text[size - 1] = '\0';
	shown = escaped(text);
	unsafe = strcmp(shown, text) != 0;
	free(shown);
	for (; unsafe && *text; text++)
		if (*text < ' ' || *text > '~')
			*text = '_';
	return too_long || unsafe;
}

void read_text(const struct folder *folder, const char *file, enum presence presence, char *text,
	       size_t size)
{
	char whole[FILE_TEXT_SIZE];

	if (read_file(folder, file, presence, "leaving it out", whole) &&
	    make_printable(whole, size))
		warn_of(folder, file, "too long, or not printable; using '%s'", whole);
	/* sysfs would give a space at the end of a cut text no second time. */
	for (size_t length = strlen(whole); length && whole[length - 1] == ' '; length--)
		whole[length - 1] = '\0';
	strncpy(text, whole, size);
}

long list_numbers(const struct folder *folder, bool *present, size_t count)
{
	DIR *stream = opendir(folder->path);
	const char *name;
	long end = 0;

	if (!stream)
		return -errno;
	while ((name = softhca_sysfs_next(stream))) {
		long number = strtol(name, NULL, 10);

		if (name[strspn(name, "0123456789")] || number >= INT_MAX)
			continue;
		if ((size_t)number < count)
			present[number] = true;
		end = MAX(end, number + 1);
	}
	closedir(stream);
	return end;
}
