/* Reads the chain of PHP's frames from what the plan has copied, and names their functions. */
#pragma once

#include "user/runtime/interpreter/copies.h"
#include "user/runtime/interpreter/functions.h"
#include "user/runtime/php/layout.h"
#include "user/runtime/php/opcache.h"

struct php_reader {
	const struct php_layout *layout;
	const struct copies *copies;
	struct function_table *functions;
	/* What was not copied may be in the opcache, if there is one. */
	struct opcache *opcache;
	struct process *process;
	uint64_t time;
	bool has_missed; /* a read has failed */
};

struct php_frame {
	uint64_t address;
	struct interpreted_function *function; /* NULL if it could not be read */
	uint64_t code;			       /* where its instructions are */
	uint64_t code_size;
	uint32_t saved_line; /* which is true only while it calls another; or 0 */
	bool is_builtin;
	bool ends_group; /* it is the first frame that some call of the loop has run */
};

/*
 * Adds the frames of the running fiber to the array of php_frame, with the leaf first. Returns
 * false if the outer ones could not be read.
 */
bool php_read_frames(struct php_reader *reader, uint64_t innermost, GArray *frames);

/* Returns the line of an instruction in the innermost frame, or 0. */
uint32_t php_running_line(struct php_reader *reader, const struct php_frame *frame,
			  uint64_t opline);
