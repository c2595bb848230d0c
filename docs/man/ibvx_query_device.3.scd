ibvx_query_device(3)

; SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only

# NAME

ibvx_query_device - get a device's capability flags and CALC capabilities

# SYNOPSIS

```
#include <infiniband/verbs_ext.h>

struct ibvx_calc_caps {
        uint32_t calc_matrix;           /* non-zero: it has the matrix */
        uint32_t max_vector_count;      /* also bounds a matrix's rows */
        uint32_t max_chunk_size;        /* the bytes of one vector */
        uint32_t op_cap;                /* 1 << enum ibvx_calc_op */
};

struct ibvx_device_attr {
        uint32_t response_length;
        uint32_t reserved;
        uint64_t cap_flags;
        struct ibvx_calc_caps calc_caps;
};

int ibvx_query_device(struct ibv_context *ctx, struct ibvx_device_attr *attr,
                      size_t attr_size);
```

# DESCRIPTION

Fills the members of _attr_ that fit whole in _attr_size_ bytes and that the device has, and sets
_response_length_ to the end of the last. It zeroes the rest of the _attr_size_ bytes, and writes
nothing past them.

On a device without CALC, or under another provider than softhca's, the call succeeds and
_response_length_ ends before _calc_caps_.

# RETURN VALUE

0, *EINVAL* if _attr_size_ cannot hold _response_length_, or the error of *ibv_query_device_ex*(3).

# EXAMPLES

```
#include <infiniband/verbs_ext.h>

int can_add(struct ibv_context *ctx)
{
        struct ibvx_device_attr attr;

        return !ibvx_query_device(ctx, &attr, sizeof(attr)) &&
               attr.calc_caps.op_cap & 1U << IBVX_CALC_ADD;
}
```

# SEE ALSO

*ibvx_post_calc*(3), *ibvx_query_cap_flags*(3), *libibverbs-ext*(7)
