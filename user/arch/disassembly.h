/* One machine instruction, as far as a listing needs it. */
#pragma once

#include "resolve/base/base.h"

struct listed_instruction {
	size_t length;
	uint64_t target; /* where it jumps to or calls, or an address that it loads; else 0 */
	bool is_jump;
	char text[128];
};

/* Bytes that are no instruction give one "(bad)" byte. size must not be 0. */
struct listed_instruction disassemble(const uint8_t *bytes, size_t size, uint64_t address);
