/* What `disassemble` chooses from. */
#pragma once

#include "resolve/base/base.h"

struct listed_instruction {
	size_t length;
	uint64_t target; /* where it jumps to or calls, or an address that it loads; else 0 */
	bool is_jump;
	char text[128];
};

struct listed_instruction disassemble_x86_64(const uint8_t *bytes, size_t size, uint64_t address);

/* There must be four bytes. */
struct listed_instruction disassemble_aarch64(const uint8_t *bytes, uint64_t address);
