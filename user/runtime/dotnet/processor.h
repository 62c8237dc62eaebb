/* What .NET needs from the folder of each processor. */
#pragma once

#include "user/unwind/by_code.h"

#define UNWIND_HEADER_SIZE 4
#define MAX_UNWIND_SIZE (UNWIND_HEADER_SIZE + 2 * UINT8_MAX)

/* The offsets are from the start of an image or of a code heap. */
struct runtime_function {
	uint32_t start;
	uint32_t end;
	uint32_t unwind_info;
};

/* .NET describes its frames as Windows does. This returns the size of all of a description. */
size_t dotnet_unwind_size(const uint8_t header[UNWIND_HEADER_SIZE]);

/* Returns the rule at an offset in the code that is not in an epilogue, or NULL. */
struct rule *dotnet_rule_in_body(struct bytes unwind_info, uint64_t offset);

/* Returns NULL unless the code at pc, in a function with these bounds, has begun to drop its frame.
 */
struct rule *dotnet_rule_in_epilogue(struct bytes code, uint64_t pc, uint64_t start, uint64_t end);

/* Tells whether the frame is one that the compiler makes when it does not optimise. */
bool dotnet_frame_is_unoptimised(struct bytes unwind_info);

/* Leaves a stub that was interrupted. */
enum step dotnet_leave_stub(struct code_stepper *stepper, struct cursor *cursor);
