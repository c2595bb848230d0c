/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finds the softhca provider's extras without linking to it. */
#include "private.h"

#include <dlfcn.h>
#include <softhca/provider_extras.h>
#include <stdatomic.h>

typedef const struct softhca_extras *extras_function(struct ibv_context *context);

/* libibverbs loads providers locally, so the way to one is the address of any of its ops. */
static extras_function *look_up(struct ibv_context *ctx)
{
	extras_function *function;
	void *provider;
	Dl_info place;

	if (!dladdr((void *)ctx->ops.post_send, &place))
		return NULL;
	provider = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	function = provider ? (extras_function *)dlvsym(provider, SOFTHCA_EXTRAS_SYMBOL,
							SOFTHCA_EXTRAS_VERSION) :
			      NULL;
	/* The reference is kept for as long as the function is remembered. */
	if (function)
		return function;
	if (provider)
		dlclose(provider);
	dlerror();
	return NULL;
}

const struct softhca_extras *softhca_find_extras(struct ibv_context *ctx)
{
	static _Atomic(extras_function *) remembered;
	extras_function *function = atomic_load_explicit(&remembered, memory_order_acquire);
	const struct softhca_extras *extras;

	if (!function) {
		function = look_up(ctx);
		if (!function)
			return NULL;
		atomic_store_explicit(&remembered, function, memory_order_release);
	}
	extras = function(ctx);
	return extras && extras->size >= sizeof(*extras) ? extras : NULL;
}
