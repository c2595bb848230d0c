ibvx_post_calc(3)

; SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only

# NAME

ibvx_post_calc, ibvx_post_calc_matrix - send the result of a calculation on vectors

# SYNOPSIS

```
#include <infiniband/verbs_ext.h>

int ibvx_post_calc(struct ibv_qp *qp, const struct ibv_send_wr *wr,
                   enum ibvx_calc_op op, enum ibvx_calc_type type);
int ibvx_post_calc_matrix(struct ibv_qp *qp, const struct ibv_send_wr *wr,
                          const uint8_t *matrix, uint32_t rows);
```

# DESCRIPTION

Both post _wr_, a send or an RDMA write on an RC or UC queue pair, in order with other work. Each
entry of its scatter list is one input vector, all of equal length, and the payload is the result.
Requests chained to _wr_ are posted as the same calculation.

*ibvx_post_calc*() combines the vectors, element by element, into one. _op_ is *IBVX_CALC_ADD*,
*IBVX_CALC_MAX*, *IBVX_CALC_MIN*, *IBVX_CALC_AND*, *IBVX_CALC_OR* or *IBVX_CALC_XOR*; or
*IBVX_CALC_SWAP_ENDIANNESS*, which takes one vector. _type_ is *IBVX_CALC_INT32*,
*IBVX_CALC_UINT32*, *IBVX_CALC_INT64*, *IBVX_CALC_UINT64*, *IBVX_CALC_FLOAT32* or
*IBVX_CALC_FLOAT64*. Integers wrap. Floats are added in list order, so the result is the same on
every CPU.

*ibvx_post_calc_matrix*() multiplies the vectors by _matrix_, which has _rows_ rows of
_wr->num_sge_ bytes, over GF(2^8) with the polynomial 0x11d. Each row gives one vector, and the
payload is those in order.

# RETURN VALUE

0, or an error number:

*EOPNOTSUPP*
	The device has no CALC.

*EINVAL*
	The request is outside what *ibvx_query_device*(3) advertises, its vectors differ in length or
	are not whole elements, or *ibv_post_send*(3) would refuse it.

*ENOMEM*
	The send queue is full.

# EXAMPLES

```
#include <infiniband/verbs_ext.h>
#include <string.h>

static struct ibv_send_wr send_of(struct ibv_sge *vectors, int count)
{
        struct ibv_send_wr wr;

        memset(&wr, 0, sizeof(wr));
        wr.opcode = IBV_WR_SEND;
        wr.send_flags = IBV_SEND_SIGNALED;
        wr.sg_list = vectors;
        wr.num_sge = count;
        return wr;
}

int send_sum(struct ibv_qp *qp, struct ibv_sge *vectors, int count)
{
        struct ibv_send_wr wr = send_of(vectors, count);

        return ibvx_post_calc(qp, &wr, IBVX_CALC_ADD, IBVX_CALC_FLOAT32);
}

/* The P and Q blocks of RAID 6. */
int send_parity(struct ibv_qp *qp, struct ibv_sge blocks[4])
{
        static const uint8_t matrix[] = { 1, 1, 1, 1,
                                          1, 2, 4, 8 };
        struct ibv_send_wr wr = send_of(blocks, 4);

        return ibvx_post_calc_matrix(qp, &wr, matrix, 2);
}
```

# SEE ALSO

*ibvx_query_device*(3), *ibv_post_send*(3), *libibverbs-ext*(7)
