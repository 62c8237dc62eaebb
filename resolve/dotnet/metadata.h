/* The tables and heaps of ECMA-335, partition II, which assemblies and portable PDBs share. */
#pragma once

#include "resolve/base/byte_reader.h"
#include "resolve/dotnet/byte_source.h"

#define METADATA_TABLES 64
#define MAX_COLUMNS 9
#define PDB_ID_SIZE 20

enum metadata_table {
	TABLE_TYPE_DEF = 0x02,
	TABLE_METHOD_DEF = 0x06,
	TABLE_NESTED_CLASS = 0x29,
	TABLE_DOCUMENT = 0x30,
	TABLE_METHOD_DEBUG = 0x31,
};

struct table_shape {
	uint64_t offset;
	uint32_t rows;
	uint8_t starts[MAX_COLUMNS + 1]; /* of each column in a row; the last is the row's size */
};

struct metadata {
	struct byte_source source;
	struct extent strings;
	struct extent blobs;
	struct extent pdb;
	struct table_shape tables[METADATA_TABLES];
};

bool metadata_open(struct metadata *metadata, struct byte_source source, struct extent extent);

/* Rows count from 1. These return false or NULL for anything out of bounds or unreadable. */
bool metadata_cell(const struct metadata *metadata, enum metadata_table table, uint32_t row,
		   size_t column, uint32_t *value);
char *metadata_string(const struct metadata *metadata, enum metadata_table table, uint32_t row,
		      size_t column);
GBytes *metadata_blob(const struct metadata *metadata, uint32_t index);

/* These read the integers of 1, 2 or 4 bytes that blobs are made of. */
uint32_t blob_unsigned(struct byte_reader *reader);
int32_t blob_signed(struct byte_reader *reader);
