/* libdw takes call frame information only from an ELF file, so what was checked is put into one. */
#pragma once

#include <elfutils/libdw.h>

#include "resolve/elf_file.h"

/* All NULL if there is no information. */
struct cfi_image {
	void *bytes;
	Elf *elf;
	Dwarf_CFI *cfi;
};

struct cfi_image cfi_image_of_file(const struct elf_file *file);
struct cfi_image cfi_image_of_bytes(GBytes *eh_frame, uint64_t address);
void cfi_image_clear(struct cfi_image *image);
