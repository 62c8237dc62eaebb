/* The loaded assemblies. They are read where they are mapped, since many have no file of their own.
 */
#pragma once

#include "resolve/dotnet/pe_image.h"
#include "resolve/dotnet/portable_pdb.h"
#include "user/runtime/dotnet/clr.h"

struct clr_module {
	struct clr *clr;
	uint64_t address;
	uint64_t owner; /* the number of its loader allocator, which no later one has */
	uint64_t base;
	char *path;    /* or NULL */
	int remote_fd; /* of its file, if that could hang; or -1 */
	GHashTable *pages;
	struct pe_image image;
	bool has_sought_pdb;
	const struct portable_pdb *pdb;
};

/* Returns NULL if the module cannot be read, or has no image, as one of Reflection.Emit's. */
struct clr_module *module_find(struct clr *clr, uint64_t address);
void module_free(struct clr_module *module);

/* Reads bytes that stay the same for as long as the module is loaded. */
bool module_read(struct clr_module *module, uint64_t address, void *buffer, size_t size);

/* Looks a method up in the PDB that is inside the module, or beside its file. */
struct method_source module_find_source(struct clr_module *module, uint32_t row);
