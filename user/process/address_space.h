/* A process's executable mappings, now and in the recent past. */
#pragma once

#include "user/process/mapped_file.h"

enum backing {
	BACKING_UNCHECKED,
	BACKING_ELF,
	BACKING_JIT,	    /* no file, or one that is not ELF */
	BACKING_UNREADABLE, /* a file that cannot be opened */
};

/* Counted by reference: a forked child shares its parent's. */
struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t inode;
	uint64_t created_at; /* CLOCK_MONOTONIC; 0 if it was found in /proc */
	char *path;
	bool shared;
	bool replaces_code; /* other code was at its addresses before */
	bool was_searched;  /* for the jitdump magic */
	bool may_hang;	    /* its file is not known to be a local one */
	enum backing backing;
	struct mapped_file *file; /* with BACKING_ELF */
};

struct address_space {
	GTree *current; /* by end address; in an array, a storm of mappings takes quadratic time */
	GArray *replaced;
	uint64_t version;    /* a unique_id that changes with the current mappings */
	uint64_t changed_at; /* they all hold from this time on */
};

/* Takes the place, the inode and the path from the template. */
struct mapping *mapping_new(const struct mapping *template);
void mapping_unref(struct mapping *mapping);

/* Tells whether the path alone shows that no file on a disk is behind the mapping. */
bool mapping_is_anonymous(const struct mapping *mapping);

/* Finds an address's place in the ELF file behind its mapping. */
bool mapping_file_address(const struct mapping *mapping, uint64_t address, uint64_t *in_file);

/* Returns what to add to an address in the mapping's ELF file. */
uint64_t mapping_load_bias(const struct mapping *mapping);

void address_space_init(struct address_space *space);
void address_space_clear(struct address_space *space);

/* The mapping takes the place of whatever it overlaps, from its time on. */
void address_space_map(struct address_space *space, struct mapping *mapping);

/* Adds the mapping only where nothing is known: /proc shows the present, not a sample's time. */
void address_space_fill(struct address_space *space, struct mapping *mapping);

/* Fills in what another address space held at a time. */
void address_space_inherit(struct address_space *space, const struct address_space *parent,
			   uint64_t time);

struct mapping *address_space_find(const struct address_space *space, uint64_t address,
				   uint64_t time);

size_t address_space_count(const struct address_space *space);
struct mapping *address_space_next(GTreeNode **node);

/* Runs the next statement for each current mapping, from the lowest. It must map nothing. */
#define FOR_EACH_MAPPING(name, space)                                                              \
	for (GTreeNode *node_ = g_tree_node_first((space)->current); node_; node_ = NULL)          \
		for (struct mapping * (name); ((name) = address_space_next(&node_));)

/* Drops the mappings that were replaced before a time. */
void address_space_forget(struct address_space *space, uint64_t time);
