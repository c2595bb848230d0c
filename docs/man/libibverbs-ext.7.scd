libibverbs-ext(7)

; SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only

# NAME

libibverbs-ext - port speed, GID and capability queries for every libibverbs provider

# SYNOPSIS

```
#include <infiniband/verbs_ext.h>

cc program.c $(pkg-config --cflags --libs libibverbs-ext)
```

# DESCRIPTION

The library adds calls to libibverbs 36 and later, for C and C++. They work on any adapter and
provider, real or emulated, and fall back to sysfs on kernels that lack a command.

*ibvx_query_port_speed*(3)
	A port's effective speed, bonds included.

*ibvx_create_speed_watch*(3)
	A descriptor that signals when that speed changes.

*ibvx_query_gid*(3), *ibvx_select_gid*(3)
	One GID's attributes, and the GID to use.

*ibvx_query_cap_flags*(3), *ibvx_query_device*(3)
	Capability masks and their names; CALC capabilities.

*ibvx_post_calc*(3)
	Arithmetic on vectors, as part of a send or an RDMA write.

*ibvx_link_to_mbps*(3), *ibvx_rate_to_mbps*(3), *ibvx_decode_port_info*(3)
	Speed, width and path rate codes.

Calls are thread-safe, print nothing and leave _errno_ alone. Unless its page says otherwise, a call
returns 0 or a positive error number, and writes no result when it fails. A required pointer that
is NULL is *EINVAL*.

In the static library, only *ibvx_query_cap_flags*() needs libnl-3.

# ENVIRONMENT

*SYSFS_PATH*
	Is read in place of _/sys_, as in libibverbs. Set-user-ID programs ignore it.

# SEE ALSO

*softhca*(1), *ibv_open_device*(3)
