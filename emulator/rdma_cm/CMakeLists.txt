# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
target_sources(emulator_supervisor PRIVATE
  address.c bind.c channel.c command.c connect.c exchange.c handles.c id.c machine.c multicast.c
  options.c port.c qp_attr.c query.c receive.c resolve.c route.c)
