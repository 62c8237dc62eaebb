/*
 * Finds the call frame information (CFI) for an address in an .eh_frame section. Each function has
 * a frame description entry (FDE), which points to a common information entry (CIE).
 */
#pragma once

#include "resolve/base/byte_reader.h"
#include "resolve/elf/elf_file.h"

struct cie {
	uint64_t code_alignment;
	int64_t data_alignment;
	uint64_t return_column;
	uint8_t address_encoding;
	bool has_augmentation_data;
	bool is_signal_frame;
	struct byte_reader instructions;
};

/* The readers point into the section, and their positions are offsets in it. */
struct fde {
	struct cie cie;
	uint64_t section_address;
	uint64_t start;
	uint64_t size;
	struct byte_reader instructions;
};

struct eh_frame;

/* The file is read block by block as entries are asked for, so it must outlive the result. */
struct eh_frame *eh_frame_of_file(const struct elf_file *file);
struct eh_frame *eh_frame_of_bytes(const void *bytes, size_t size, uint64_t address);
void eh_frame_free(struct eh_frame *eh_frame);

/* Returns false if no usable entry covers the address. */
bool eh_frame_find(struct eh_frame *eh_frame, uint64_t address, struct fde *fde);

/* Reads a code address in the encoding that the FDE uses. */
uint64_t fde_read_address(const struct fde *fde, struct byte_reader *reader);
