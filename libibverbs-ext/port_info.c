/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The link speed fields of PortInfo, which the InfiniBand specification has extended twice. */
#include "link_rate.h"

#include <errno.h>
#include <infiniband/verbs_ext.h>
#include <stdbool.h>

#define PORT_INFO_SIZE 64
#define CAP2_EXT_SPEEDS2 (1U << 11)
#define CAP2_XDR (1U << 12)

/* Bits count from the top bit of the first byte, as in the specification. */
struct field {
	unsigned int offset, length;
};

static const struct field cap_mask = { 160, 32 }, cap_mask2 = { 480, 16 },
			  width_active = { 248, 8 };

/* Each generation of fields has one bit for each of its speeds. */
static const struct generation {
	struct field active, supported, enabled;
	uint32_t slowest; /* the speed of bit 0 */
	uint32_t known_bits;
	uint32_t disabled; /* a value of enabled that is no mask */
} generations[] = {
	{ { 280, 4 }, { 256, 4 }, { 284, 4 }, IBVX_LANE_SDR, 0x7, 0 },
	{ { 496, 4 }, { 500, 4 }, { 507, 5 }, IBVX_LANE_FDR, 0xf, 30 },
	{ { 449, 2 }, { 451, 2 }, { 453, 3 }, IBVX_LANE_XDR, 0x1, 6 },
};

static uint32_t get(const uint8_t *data, struct field field)
{
	uint32_t value = 0;

	for (unsigned int bit = field.offset; bit < field.offset + field.length; bit++)
		value = value << 1 | (data[bit / 8] >> (7 - bit % 8) & 1);
	return value;
}

/* Returns false if the active speed is a reserved value. A later generation's takes precedence. */
static bool add_generation(const uint8_t *data, const struct generation *generation,
			   struct ibvx_port_info *info)
{
	uint32_t active = get(data, generation->active), enabled = get(data, generation->enabled);

	info->supported_speeds |=
		(get(data, generation->supported) & generation->known_bits) * generation->slowest;
	if (enabled != generation->disabled)
		info->enabled_speeds |= (enabled & generation->known_bits) * generation->slowest;
	if (active)
		info->active.lane_speed = active * generation->slowest;
	return !(active & ~generation->known_bits) && !(active & (active - 1));
}

int ibvx_decode_port_info(const void *data, size_t size, struct ibvx_port_info *info)
{
	struct ibvx_port_info found = { 0 };
	uint32_t caps;
	bool valid;

	if (!data || size < PORT_INFO_SIZE || !info)
		return EINVAL;
	caps = get(data, cap_mask);
	found.active.width = get(data, width_active);
	valid = add_generation(data, &generations[0], &found);
	if (caps & IBV_PORT_EXTENDED_SPEEDS_SUP)
		valid &= add_generation(data, &generations[1], &found);
	if (caps & IBV_PORT_CAP_MASK2_SUP && get(data, cap_mask2) & (CAP2_EXT_SPEEDS2 | CAP2_XDR))
		valid &= add_generation(data, &generations[2], &found);
	/* A port with no link may show 0 for either. */
	if (!valid || (found.active.width && !softhca_width_by_code(found.active.width)))
		return EINVAL;
	*info = found;
	return 0;
}
