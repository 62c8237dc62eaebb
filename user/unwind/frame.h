/* A frame of an unwound stack says where its code is, but not yet what it is called. */
#pragma once

#include "resolve/names/tiers.h"
#include "user/unwind/cursor.h"

#define MAX_STACK_DEPTH 4096
#define INLINED_NAME "[inlined]" /* of a function that is known only to be there */

enum frame_source {
	FRAME_UNNAMED,	  /* generated code */
	FRAME_NATIVE,	  /* in an ELF file */
	FRAME_UNREADABLE, /* in a file that cannot be read */
	FRAME_TABLE,	  /* generated code that a table describes */
	FRAME_RUNTIME,	  /* code that its runtime has named from the process's memory */
	FRAME_AMBIGUOUS,  /* generated code that could have more than one name */
	FRAME_UNMAPPED,	  /* in no known mapping */
	FRAME_HIDDEN,	  /* a runtime's glue, which is left out of the stack */
	FRAME_GAP,	  /* stands for frames that could not be seen */
};

struct generated_script;

struct source_function {
	const char *name;
	const char *raw_name; /* or NULL */
	const char *file;     /* or NULL */
	uint32_t start_line;
	uint32_t line;
	uint32_t column;		 /* or 0 */
	struct generated_script *script; /* if it names a source map */
};

/* A runtime names the functions at one pc with this. It must last until the next sample. */
struct inline_chain {
	uint64_t id;
	/* The symbolizer notes here where it has last put the chain, and for which profile. */
	uint64_t stamp;
	uint32_t location;
	uint64_t address;
	const struct tier *tier;
	uint64_t code_start; /* of the compiled code that it is in, if it is in any */
	uint64_t code_size;
	size_t depth;
	struct source_function functions[]; /* the innermost inlined one first */
};

struct frame {
	enum frame_source source;
	struct process *process;
	uint64_t address; /* in a caller, inside the call instruction */
	uint64_t sp;	  /* or 0; the frame lies between this and its caller's */
	struct mapping *mapping;
	uint64_t file_address;		 /* if the mapping has a file */
	struct jit_code *code;		 /* FRAME_TABLE */
	const struct inline_chain *site; /* FRAME_RUNTIME */
	bool may_change;		 /* a table may still give it another name */
};

struct frame frame_locate(struct process *process, uint64_t address, const struct moment *moment);

/* Asks the tables again about a frame that was located with may_change set. */
void frame_consult_tables(struct process *process, struct frame *frame, const struct moment *moment,
			  bool is_retry);

static inline struct mapped_file *frame_file(const struct frame *frame)
{
	return frame->mapping ? frame->mapping->file : NULL;
}

/* The result has room for `depth` functions. Free it with g_free. */
struct inline_chain *inline_chain_new(const struct tier *tier, uint64_t address, size_t depth);
