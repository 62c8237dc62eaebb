/* What -e alloc needs of a runtime. Each function is passed the state of one process. */
#pragma once

#include "bpf/abi/alloc.h"
#include "user/unwind/frame.h"

#define MAX_UPROBES 4

struct uprobe_symbol {
	const char *name;
	enum uprobe_kind kind;
};

/* An object takes `size` bytes, and `element_size` for each of its elements, and is then padded. */
struct object_class {
	char *name;
	uint32_t size;
	uint32_t element_size;
	uint32_t length_offset; /* of the 32 bits that count the elements */
	uint32_t length_mask;
	uint32_t alignment;
	bool is_size_unsure; /* the object ends where another starts, if that is sooner */
};

/* Where the objects of one request were made. Each is NULL if the frame is right as it is. */
struct allocation_sites {
	const struct inline_chain *first;
	const struct inline_chain *folded;
};

struct allocation_ops {
	/* The first row whose symbols all exist is used. An empty row ends the list. */
	const struct uprobe_symbol (*uprobes)[MAX_UPROBES];
	/* `class` is what the uprobe has read. The result is NULL if the name cannot be told. */
	char *(*name_class)(void *state, struct bytes class);
	/* Gives the address of the class that these bytes would have as an object, or 0. */
	uint64_t (*class_of)(void *state, struct bytes object);
	/* Fails if there is no class at the address. The caller frees the name. */
	bool (*read_class)(void *state, uint64_t address, struct object_class *class);
	/* This is optional. The frame is the current sample's that has asked for the memory. */
	struct allocation_sites (*find_sites)(void *state, const struct frame *frame);
};
