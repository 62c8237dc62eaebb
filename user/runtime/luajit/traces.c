#include "user/runtime/luajit/traces.h"

static bool is_other_code(struct process *process, uint8_t type, uint64_t object, uint64_t proto)
{
	uint8_t buffer[LUA_FUNCTION_SIZE];
	struct bytes function = { .data = buffer, .size = sizeof(buffer) };

	if (type != LUA_FUNCTION)
		return type == LUA_PROTO && object != proto;
	if (!process_read(process, object, buffer, sizeof(buffer)))
		return true;
	return !buffer[LUA_FUNCTION_KIND] &&
	       word_in(function, LUA_FUNCTION_CODE) != proto + LUA_PROTO_SIZE;
}

/* A trace holds each function that it has followed as a constant, or else its prototype. */
static bool has_other_code(struct process *process, struct bytes constants, uint64_t proto)
{
	for (size_t at = 0; at < constants.size; at += LUA_IR_SIZE) {
		uint8_t opcode = lua_u8(constants, at + LUA_IR_OPCODE);
		uint8_t type = lua_u8(constants, at + LUA_IR_TYPE) & LUA_IR_TYPE_MASK;

		if (opcode < LUA_IR_OBJECT || opcode > LUA_IR_LAST_WIDE || opcode == LUA_IR_NULL)
			continue;
		at += LUA_IR_SIZE;
		if (opcode == LUA_IR_OBJECT &&
		    is_other_code(process, type, word_in(constants, at), proto))
			return true;
	}
	return false;
}

/* The collector changes the other fields. */
static bool is_still_there(struct process *process, uint64_t address, struct bytes trace)
{
	uint8_t now[LUA_TRACE_SIZE - LUA_TRACE_INSTRUCTIONS];

	return process_read(process, address + LUA_TRACE_INSTRUCTIONS, now, sizeof(now)) &&
	       !memcmp(now, (const char *)trace.data + LUA_TRACE_INSTRUCTIONS, sizeof(now));
}

bool lua_trace_stays_in(struct process *process, uint64_t address, struct bytes trace,
			uint64_t proto)
{
	uint64_t first = lua_u32(trace, LUA_TRACE_FIRST_CONSTANT);

	if (trace.size < LUA_TRACE_SIZE || lua_u8(trace, LUA_OBJECT_TYPE) != LUA_TRACE ||
	    first >= LUA_IR_CONSTANT_END)
		return false;

	size_t size = (LUA_IR_CONSTANT_END - first) * LUA_IR_SIZE;
	g_autofree void *constants = g_malloc(size);

	return process_read(process, word_in(trace, LUA_TRACE_INSTRUCTIONS) + first * LUA_IR_SIZE,
			    constants, size) &&
	       !has_other_code(process, (struct bytes){ .data = constants, .size = size }, proto) &&
	       is_still_there(process, address, trace);
}
