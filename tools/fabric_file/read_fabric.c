/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "fabric_file.h"
#include "reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

static int read_version(struct reader *reader, const struct entry *entry)
{
	uint64_t version;
	const char *text;

	if (!entry->value || entry->value->kind == NODE_NULL)
		return 0;
	text = node_text(&reader->document, entry->value);
	if (!text || model_parse_number(text, 1, UINT32_MAX, &version, &reader->error))
		return reader_fail(reader, entry, "this softhca knows only version %d",
				   FABRIC_FILE_VERSION);
	if (version > FABRIC_FILE_VERSION)
		return reader_fail(reader, entry,
				   "version %" PRIu64
				   " needs a newer softhca; this one reads version %d",
				   version, FABRIC_FILE_VERSION);
	return 0;
}

/* Before any other key is looked at, since a newer file may have keys that are unknown here. */
static struct entry find_version(const struct document *document, const struct node *root)
{
	struct entry entry = { .name = fabric_keys[FABRIC_VERSION].name };

	if (!root || root->kind != NODE_MAPPING)
		return entry;
	for (entry.key = node_first(document, root); entry.key;
	     entry.key = node_next(document, node_next(document, entry.key))) {
		const char *text = node_text(document, entry.key);

		if (text && model_same_word(text, entry.name)) {
			entry.value = node_next(document, entry.key);
			break;
		}
	}
	return entry;
}

static void read_devices(struct reader *reader, const struct entry *list)
{
	struct model_fabric *fabric = reader->fabric;
	uint32_t copies = reader->shape.copies;

	if (list->value && reader_list(reader, list, 0, MODEL_MAX_DEVICES / copies))
		return;
	fabric->devices =
		calloc(list->value ? list->value->count * copies + 1 : 1, sizeof(*fabric->devices));
	if (!fabric->devices)
		reader->stop = -ENOMEM;
	else if (!list->value)
		read_device(reader, list, &fabric->devices[fabric->device_count++]);
	else
		for (struct entry item = reader_first(reader, list); item.value;
		     item = reader_next(reader, &item))
			for (uint32_t i = 0; i < copies; i++)
				read_device(reader, &item,
					    &fabric->devices[fabric->device_count++]);
}

static int read_fabric(struct reader *reader)
{
	const struct entry root = { .value = document_root(&reader->document) };
	const struct entry version = find_version(&reader->document, root.value);
	struct entry entries[MAX_KEYS];
	uint64_t without = 0;

	if (root.value && root.value->kind != NODE_MAPPING && root.value->kind != NODE_NULL)
		return reader_fail(reader, &root,
				   "not a fabric file, which begins with a key such as 'devices:'");
	if (read_version(reader, &version))
		return -EINVAL;
	reader_entries(reader, &root, fabric_keys, entries);
	read_version(reader, &entries[FABRIC_VERSION]);
	if (entries[FABRIC_WITHOUT].value)
		reader_flags(reader, &entries[FABRIC_WITHOUT], model_without_words, "interface",
			     &without);
	reader->fabric->without = without;
	read_devices(reader, &entries[FABRIC_DEVICES]);
	read_network(reader, entries);
	return reader->stop ?: reader->mistakes ? -EINVAL : 0;
}

static int fail_file(const char *name, int result, fabric_file_say *say)
{
	char line[PATH_MAX + MESSAGE_SIZE];

	if (result == -EFBIG)
		snprintf(line, sizeof(line), "%s: too large; the limit is %d MiB", name,
			 DOCUMENT_MAX_BYTES >> 20);
	else if (result == -EADDRNOTAVAIL)
		snprintf(line, sizeof(line), "%s: too few LIDs for the ports' lmc values", name);
	else
		snprintf(line, sizeof(line), "%s: %s", name, strerror(-result));
	say(line);
	return result;
}

int fabric_file_parse_shaped(const char *name, const void *contents, size_t size,
			     struct fabric_shape shape, struct model_fabric *fabric,
			     fabric_file_say *say)
{
	char error[PATH_MAX + MESSAGE_SIZE];
	struct reader reader = { .error = { error, sizeof(error) },
				 .fabric = fabric,
				 .shape = shape };
	int result;

	*fabric = (struct model_fabric){ 0 };
	result = document_load(&reader.document, name, contents, size, &reader.error);
	if (result == -EINVAL)
		say(error);
	if (!result)
		result = read_fabric(&reader);
	reader_say(&reader, say);
	document_free(&reader.document);
	name_map_free(&reader.lines);
	if (!result)
		result = model_fabric_complete(fabric);
	if (result)
		model_fabric_free(fabric);
	return !result || result == -EINVAL ? result : fail_file(name, result, say);
}

int fabric_file_parse(const char *name, const void *contents, size_t size,
		      struct model_fabric *fabric, fabric_file_say *say)
{
	return fabric_file_parse_shaped(name, contents, size, (struct fabric_shape){ .copies = 1 },
					fabric, say);
}

/* Reads to the end, since the file may be a pipe. */
static int read_contents(int fd, char **contents, size_t *size)
{
	struct stat status;
	size_t room = 0;
	ssize_t length;

	if (!fstat(fd, &status) && status.st_size > DOCUMENT_MAX_BYTES)
		return -EFBIG;
	do {
		if (*size == room) {
			char *more;

			room = MIN(2 * room + 65536, DOCUMENT_MAX_BYTES + 1);
			more = realloc(*contents, room);
			if (!more)
				return -ENOMEM;
			*contents = more;
		}
		length = TEMP_FAILURE_RETRY(read(fd, *contents + *size, room - *size));
		if (length < 0)
			return -errno;
		*size += length;
	} while (length && *size <= DOCUMENT_MAX_BYTES);
	return length ? -EFBIG : 0;
}

int fabric_file_load_fd(int fd, const char *name, char **contents, size_t *size,
			fabric_file_say *say)
{
	int result;

	*contents = NULL;
	*size = 0;
	result = read_contents(fd, contents, size);
	return result ? fail_file(name, result, say) : 0;
}

int fabric_file_load(const char *path, char **contents, size_t *size, fabric_file_say *say)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY), result;

	*contents = NULL;
	*size = 0;
	if (fd < 0)
		return fail_file(path, -errno, say);
	result = fabric_file_load_fd(fd, path, contents, size, say);
	close(fd);
	return result;
}
