/* Turns machine code into text. Every build has all processors here, to read any profile. */
#pragma once

#include "resolve/base/processor.h"
#include "user/arch/disassembly/decoders.h"

/* Bytes that are no instruction are shown as data, or as "(bad)". The size must not be 0. */
struct listed_instruction disassemble(enum processor processor, const uint8_t *bytes, size_t size,
				      uint64_t address);
