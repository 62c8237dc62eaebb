/* An untrusted assembly, in the Portable Executable (PE) format. */
#pragma once

#include "resolve/dotnet/metadata.h"

#define MAX_PDB_SIZE (64 * MIB)

struct pe_image {
	struct metadata metadata;
	uint8_t pdb_id[PDB_ID_SIZE];
	struct extent pdb_path; /* each of these two is empty if the image has none */
	struct extent embedded_pdb;
};

/* The source may hold the file as it is on a disk, or its sections as a loader places them. */
bool pe_image_open(struct pe_image *image, struct byte_source source);

/* Returns the path that the compiler gave its PDB, or NULL. */
char *pe_image_pdb_path(const struct pe_image *image);

/* Returns the PDB that is inside the image, or NULL. */
GBytes *pe_image_embedded_pdb(const struct pe_image *image);
