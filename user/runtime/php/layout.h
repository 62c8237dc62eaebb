/* Where a release of PHP keeps what jitprof reads. tools/layouts/php makes the rows. */
#pragma once

#include "resolve/base/base.h"

#define PHP_NAME "php"

/* The fields are offsets, unless they say otherwise. */
struct php_layout {
	unsigned int major;
	unsigned int minor;
	uint32_t current_frame; /* in the executor's globals */
	struct {
		uint32_t size, opline, function, object, flags, caller;
		uint32_t top_flag; /* C code has called it */
	} frame;
	struct {
		uint32_t builtin_size, size, flags, name, scope;
		uint32_t opcodes, opcode_count, file, first_line;
		uint32_t builtin_type, user_type, eval_type; /* values of the first byte */
		uint32_t closure_flag, fake_closure_flag, trampoline_flag;
	} function;
	struct {
		uint32_t size, line, code;
		uint32_t yield_from; /* a value of the code */
	} op;
	struct {
		uint32_t frame, delegate, placeholder;
	} generator;
	struct {
		uint32_t length, text;
	} string;
	uint32_t class_name;
};

/* Takes a version as PHP prints it. Returns NULL unless that is a release in the table. */
const struct php_layout *php_layout_of(const char *version);
