ibvx_decode_port_info(3)

; SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only

# NAME

ibvx_decode_port_info - read the link speed fields of a PortInfo attribute

# SYNOPSIS

```
#include <infiniband/verbs_ext.h>

struct ibvx_port_info {
        struct ibvx_link active;
        uint32_t supported_speeds;      /* masks of enum ibvx_lane_speed */
        uint32_t enabled_speeds;
};

int ibvx_decode_port_info(const void *data, size_t size,
                          struct ibvx_port_info *info);
```

# DESCRIPTION

_data_ is the 64 bytes of an InfiniBand PortInfo attribute, as they are on the wire. Its speeds are
spread over three sets of fields, which the call merges into the codes that verbs use:

- LinkSpeed, for SDR, DDR and QDR;
- LinkSpeedExt, for FDR to NDR, if CapabilityMask has bit 14;
- LinkSpeedExt2, for XDR, if CapabilityMask has bit 15 and CapabilityMask2 has bit 11 or 12.

The last set with an active speed decides. A port with no link may have 0 for the active speed or
width. FDR10 reads as QDR, because only a vendor's attribute tells them apart.

# RETURN VALUE

0, or *EINVAL* if _size_ is below 64 or an active speed or width is a reserved value.

# EXAMPLES

```
#include <infiniband/verbs_ext.h>

/* Whether the link has trained to less than its fastest enabled speed. */
int is_degraded(const uint8_t port_info[64])
{
        struct ibvx_port_info info;

        return !ibvx_decode_port_info(port_info, 64, &info) &&
               info.enabled_speeds >= 2 * info.active.lane_speed;
}
```

# SEE ALSO

*ibvx_link_to_mbps*(3), *smpquery*(8), *libibverbs-ext*(7)
