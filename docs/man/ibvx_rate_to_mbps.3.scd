ibvx_rate_to_mbps(3)

; SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only

# NAME

ibvx_rate_to_mbps, ibvx_rate_from_mbps, ibvx_rate_to_text, ibvx_rate_from_text - convert path rate codes

# SYNOPSIS

```
#include <infiniband/verbs_ext.h>

int ibvx_rate_to_mbps(uint32_t rate, uint64_t *mbps);
int ibvx_rate_from_mbps(uint64_t mbps, uint32_t *rate);
int ibvx_rate_to_text(uint32_t rate, char *text, size_t size);
int ibvx_rate_from_text(const char *text, uint32_t *rate);
```

# DESCRIPTION

_rate_ is the code in a path record or in _static_rate_: a value of *enum ibv_rate* from 2
(2.5 Gb/s) to 25 (1600 Gb/s), whichever of them the installed libibverbs knows.

*ibvx_rate_to_mbps*() gives the signalling rate, as *ibv_rate_to_mbps*(3) does: 103125 for
*IBV_RATE_100_GBPS*. *ibvx_rate_to_text*() gives the nominal one, "100 Gb/sec";
*IBVX_RATE_TEXT_SIZE* bytes are enough.

*ibvx_rate_from_mbps*() and *ibvx_rate_from_text*() take either rate, but it must be exact. The text
is a number of Gb/s, which "Gb/sec", "Gb/s" or "Gbps" may follow.

# RETURN VALUE

0, or an error number:

*EINVAL*
	The code, rate or text is unknown. So is *IBV_RATE_MAX*, which stands for no rate.

*ENOSPC*
	The text does not fit in _size_ bytes.

# EXAMPLES

```
#include <infiniband/verbs_ext.h>
#include <stdio.h>

/* limit is a setting such as "25 Gb/s". */
int limit_path(struct ibv_ah_attr *path, const char *limit)
{
        uint32_t rate;
        int error = ibvx_rate_from_text(limit, &rate);

        if (!error)
                path->static_rate = rate;
        return error;
}

void print_rate(uint64_t nominal_mbps)
{
        char text[IBVX_RATE_TEXT_SIZE];
        uint32_t rate;
        uint64_t mbps;

        if (!ibvx_rate_from_mbps(nominal_mbps, &rate) &&
            !ibvx_rate_to_mbps(rate, &mbps) &&
            !ibvx_rate_to_text(rate, text, sizeof(text)))
                printf("%s signals at %g Gb/s\\n", text, mbps / 1000.0);
}
```

# SEE ALSO

*ibvx_link_to_mbps*(3), *libibverbs-ext*(7)
