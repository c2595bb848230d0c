/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include "reader.h"

#include <cap_flags.h>

#include <errno.h>
#include <stdlib.h>

static int check_unique(struct reader *reader, const struct entry *entries, size_t key,
			const struct model_device *device)
{
	const struct entry *entry = &entries[key];
	char text[VALUE_TEXT_SIZE];
	uint32_t *line;

	if (!entry->value)
		return 0;
	key_format(&device_keys[key], device, text);
	line = name_map_entry(&reader->lines, "%s/%s", entry->name, text);
	if (!line)
		return -ENOMEM;
	if (*line)
		return reader_fail(reader, entry, "duplicate: the device on line %u has '%s' too",
				   *line, text);
	*line = entry->value->line;
	return 0;
}

static int read_pcie(struct reader *reader, const struct entry *mapping, struct model_pci *pci)
{
	const char *text = mapping->value ? node_text(&reader->document, mapping->value) : NULL;
	struct entry entries[MAX_KEYS];

	pci->no_link = text && model_is_none(text);
	if (pci->no_link)
		return 0;
	if (reader_mapping(reader, mapping, pcie_keys, entries, pci))
		return -EINVAL;
	if (pci->max_link_mts && pci->link_mts > pci->max_link_mts)
		return reader_fail(reader, mapping, "speed is above max_speed");
	if (pci->max_link_width && pci->link_width > pci->max_link_width)
		return reader_fail(reader, mapping, "width is above max_width");
	return 0;
}

static int read_calc(struct reader *reader, const struct entry *mapping, struct model_calc *calc)
{
	const char *text = mapping->value ? node_text(&reader->document, mapping->value) : NULL;
	struct entry entries[MAX_KEYS];
	uint64_t value = 0;

	if (text) {
		if (!model_is_none(text) && model_parse_bool(text, &value, &reader->error))
			return reader_blame(reader, mapping);
		calc->enabled = value;
		return 0;
	}
	if (reader_mapping(reader, mapping, calc_keys, entries, calc))
		return -EINVAL;
	if (!entries[CALC_OPS].value)
		return 0;
	if (reader_flags(reader, &entries[CALC_OPS], calc_op_words, "operation", &value))
		return -EINVAL;
	calc->op_cap = value;
	return 0;
}

static int read_ports(struct reader *reader, const struct entry *list, struct model_device *device)
{
	int result = 0;

	if (list->value && reader_list(reader, list, 1, MODEL_MAX_PORTS))
		return -EINVAL;
	device->ports = calloc(list->value ? list->value->count : 1, sizeof(*device->ports));
	if (!device->ports)
		return -ENOMEM;
	if (!list->value)
		return read_port(reader, list, device, &device->ports[device->port_count++]);
	for (struct entry item = reader_first(reader, list); !result && item.value;
	     item = reader_next(reader, &item))
		result = read_port(reader, &item, device, &device->ports[device->port_count++]);
	return result;
}

int read_device(struct reader *reader, const struct entry *item, struct model_device *device)
{
	struct entry entries[MAX_KEYS], limits[MAX_KEYS];
	int result;

	model_device_init(device);
	if (reader_mapping(reader, item, device_keys, entries, device) ||
	    reader_mapping(reader, &entries[DEVICE_LIMITS], limits_keys, limits, &device->limits) ||
	    read_pcie(reader, &entries[DEVICE_PCIE], &device->pci) ||
	    read_calc(reader, &entries[DEVICE_CALC], &device->calc))
		return -EINVAL;
	if (device->calc.max_vector_count > device->limits.max_sge)
		return reader_fail(
			reader, &entries[DEVICE_CALC],
			"max_vector_count is above max_sge, and each vector takes an SGE");
	if (entries[DEVICE_CAP_FLAGS].value &&
	    reader_cap_flags(reader, &entries[DEVICE_CAP_FLAGS], softhca_device_cap_names, 64,
			     &device->cap_flags))
		return -EINVAL;
	result = check_unique(reader, entries, DEVICE_NAME, device);
	result = result ?: check_unique(reader, entries, DEVICE_NODE_GUID, device);
	result = result ?: check_unique(reader, entries, DEVICE_PCI, device);
	return result ?: read_ports(reader, &entries[DEVICE_PORTS], device);
}
