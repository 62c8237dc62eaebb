/* libdw takes call frame information only from an ELF file, so it gets one with checked entries. */
#pragma once

#include <elfutils/libdw.h>

#include "resolve/elf/elf_file.h"

struct cfi_image;

/* These give NULL if there is no information, which the others take too. */
struct cfi_image *cfi_image_of_file(const struct elf_file *file);
struct cfi_image *cfi_image_of_bytes(GBytes *eh_frame, uint64_t address);
void cfi_image_free(struct cfi_image *image);

/* The caller frees it. NULL if no usable entry covers the address. */
Dwarf_Frame *cfi_image_frame(struct cfi_image *image, uint64_t address);
