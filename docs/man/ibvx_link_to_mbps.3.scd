ibvx_link_to_mbps(3)

; SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only

# NAME

ibvx_link_to_mbps, ibvx_link_from_mbps, ibvx_link_to_text, ibvx_link_from_text, ibvx_query_port_link - get and convert a link's lane speed and width

# SYNOPSIS

```
#include <infiniband/verbs_ext.h>

struct ibvx_link {
        uint32_t lane_speed;    /* IBVX_LANE_SDR ... IBVX_LANE_XDR */
        uint32_t width;         /* IBVX_WIDTH_1X ... IBVX_WIDTH_12X */
};

int ibvx_query_port_link(struct ibv_context *ctx, uint32_t port,
                         struct ibvx_link *link);
int ibvx_link_to_mbps(const struct ibvx_link *link, uint64_t *mbps);
int ibvx_link_from_mbps(uint64_t mbps, uint32_t width, struct ibvx_link *link);
int ibvx_link_to_text(const struct ibvx_link *link, char *text, size_t size);
int ibvx_link_from_text(const char *text, struct ibvx_link *link);
```

# DESCRIPTION

The codes are those of _active_speed_ex_ and _active_width_ in *ibv_query_port*(3). A lane carries
2.5 (SDR), 5 (DDR), 10 (QDR, FDR10), 14 (FDR), 25 (EDR), 50 (HDR), 100 (NDR) or 200 (XDR) Gb/s.

*ibvx_query_port_link*() gets a port's codes. It tells XDR from NDR also where libibverbs has only
the 8-bit _active_speed_. A speed that is newer than the library is passed on, or is 0 if only sysfs
could be asked.

*ibvx_link_to_mbps*() multiplies the lane's rate by the lanes. *ibvx_link_from_mbps*() finds the lane
speed that gives exactly _mbps_ at that _width_; of QDR and FDR10 it takes QDR.

*ibvx_link_to_text*() writes what a port's _rate_ file in sysfs says, such as "56 Gb/sec (4X FDR)".
*IBVX_RATE_TEXT_SIZE* bytes are enough. *ibvx_link_from_text*() reads that, with or without a
newline, and also "10 Gb/sec (4X)", which older kernels print for SDR.

# RETURN VALUE

0, or an error number:

*EINVAL*
	A code, rate or text is unknown, or the device has no such port.

*ENOSPC*
	The text does not fit in _size_ bytes.

# EXAMPLES

```
#include <infiniband/verbs_ext.h>
#include <stdio.h>

void print_link(struct ibv_context *ctx, uint32_t port)
{
        char text[IBVX_RATE_TEXT_SIZE];
        struct ibvx_link link;

        if (!ibvx_query_port_link(ctx, port, &link) &&
            !ibvx_link_to_text(&link, text, sizeof(text)))
                puts(text);
}

/* Whether four lanes could carry the rate that a sysfs file shows. */
int fits_4x(const char *rate)
{
        struct ibvx_link link;
        uint64_t mbps;

        return !ibvx_link_from_text(rate, &link) &&
               !ibvx_link_to_mbps(&link, &mbps) &&
               !ibvx_link_from_mbps(mbps, IBVX_WIDTH_4X, &link);
}
```

# SEE ALSO

*ibvx_query_port_speed*(3), *ibvx_rate_to_mbps*(3), *libibverbs-ext*(7)
