/* Where Erlang's emulator keeps what jitprof reads. It ships no header that tells. */
#pragma once

#include "resolve/base/base.h"

/* These are the same in all known releases. */
enum {
	SCHEDULER_REGISTERS = 0, /* They lie just above the stack on which native code runs. */
	SCHEDULER_PROCESS = 168,
	SCHEDULER_TYPE = 176,

	PROCESS_HEAP_TOP = 80,
	PROCESS_STACK_TOP = 88,

	/* There is a sorted table of the modules' ranges for each of three code indexes. */
	CODE_INDEX_MASK = 3,
	RANGES_SHIFT = 5,
	RANGES_COUNT = 8,
	RANGE_SHIFT = 4,
	RANGE_END = 8,

	HEADER_LINES = 72,
	MD5_SIZE = 16,

	LINES_FILES = 0,
	LINES_LOCATION_SIZE = 8,
	LINES_LOCATIONS = 16,
	LINES_FUNCTIONS = 24,
	LOCATION_LINE_BITS = 24,

	/* A function starts with its module, name and arity (MFA), and a prologue for tracing. */
	FUNCTION_MFA = 16,
	MFA_SIZE = 24,
	FUNCTION_ENTRY = 40,
#ifdef ARCH_aarch64
	FUNCTION_BODY = FUNCTION_ENTRY, /* The prologue also pushes the return address. */
#else
	FUNCTION_BODY = 48,
#endif

	ATOM_SEGMENTS = 120,
	ATOM_SEGMENT_BITS = 10,
	ATOM_LENGTH = 24,
	ATOM_NAME = 32,
};

struct erlang_layout {
	unsigned int release;
	/* The stack grows down from the end of the process's heap. */
	uint16_t process_heap;
	uint16_t process_heap_end;
	uint16_t process_pc; /* where it has been scheduled out */
	uint16_t process_reductions;
	uint16_t process_mfa; /* of the NIF or BIF that it runs */
	uint16_t header_md5;
	uint16_t header_functions;
	bool atoms_are_binaries;
};

/* Returns NULL for an unknown release of OTP. */
const struct erlang_layout *erlang_layout_of(unsigned int release);
