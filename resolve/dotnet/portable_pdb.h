/* An untrusted portable PDB, which leads from offsets in a method's IL to source lines. */
#pragma once

#include "resolve/dotnet/metadata.h"

struct portable_pdb;

/* The IL from this offset on is of this line. 0 is for hidden code, and for another file's. */
struct sequence_point {
	uint64_t offset;
	uint32_t line;
};

struct method_source {
	char *file;
	uint32_t first_line;
	GArray *points; /* by offset */
};

/* Returns NULL unless the bytes are the PDB with this id. It keeps a reference to them. */
struct portable_pdb *portable_pdb_open(GBytes *bytes, const uint8_t id[PDB_ID_SIZE]);
void portable_pdb_free(struct portable_pdb *pdb);

/* The row is the method's in its assembly. The result is all zeros if it has no lines. */
struct method_source portable_pdb_find(const struct portable_pdb *pdb, uint32_t row);
void method_source_clear(struct method_source *source);
