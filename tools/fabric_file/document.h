/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A YAML document as a tree. libyaml's own loader sets no bounds; this one refuses a file before
 * its size, depth or aliases can cost much time or memory.
 */
#ifndef TOOLS_FABRIC_FILE_DOCUMENT_H
#define TOOLS_FABRIC_FILE_DOCUMENT_H

#include "model/words.h"

#define DOCUMENT_MAX_BYTES (32 << 20)

enum node_kind {
	NODE_NULL, /* a scalar too, whose text is "" */
	NODE_SCALAR,
	NODE_LIST,
	NODE_MAPPING, /* its children are key, value, key, value */
};

/* An alias is a copy of the node that it names, and shares its children. */
struct node {
	uint32_t line, column; /* from 1 */
	uint32_t content;      /* the first child, or where the text is */
	uint32_t next;
	uint32_t weight; /* nodes in all, with aliases expanded */
	uint16_t count;	 /* children */
	uint8_t height;
	uint8_t kind : 2;
	bool blank : 1; /* null because nothing at all was written */
};

struct document {
	const char *name;
	struct node *nodes; /* number 0 stands for none */
	char *text;
};

/* Returns 0 or a negative errno. The document is to be freed either way. */
int document_load(struct document *document, const char *name, const unsigned char *contents,
		  size_t size, const struct model_error *error);
void document_free(struct document *document);

/* Each gives NULL where there is none. */
const struct node *document_root(const struct document *document);
const struct node *node_first(const struct document *document, const struct node *node);
const struct node *node_next(const struct document *document, const struct node *node);

/* NULL unless the node is a scalar. */
const char *node_text(const struct document *document, const struct node *node);

/* Puts the file, line and column before the message in error. Returns -EINVAL. */
int node_fail_in(const struct document *document, const struct node *node,
		 const struct model_error *error);

#endif
