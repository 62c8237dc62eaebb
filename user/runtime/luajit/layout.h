/* Where the objects of LuaJIT 2.1 keep things, with 64-bit references. */
#pragma once

#include "user/runtime/interpreter/copies.h"

#define LUAJIT_NAME "luajit"

/* These differ between builds. */
struct lua_build {
	const char *refusal; /* or NULL */
	uint64_t vm_start;   /* of the interpreter, in the file */
	uint64_t vm_size;

	/* These are offsets from the global state. */
	int32_t dispatch;
	int32_t running_thread;
	int32_t trace_base;
	int32_t traces;
};

/* A value has the complement of its type above a pointer. An object has the type itself. */
#define LUA_POINTER_BITS 47
#define LUA_OBJECT_TYPE 9

enum lua_type {
	LUA_STRING = 4,
	LUA_THREAD = 6,
	LUA_PROTO = 7,
	LUA_FUNCTION = 8,
	LUA_TRACE = 9,
	LUA_TABLE = 11,
};

enum lua_global {
	LUA_GLOBAL_VM_STATE = 184, /* 32 bits: the number of the running trace, or negative */
	LUA_GLOBAL_MAIN_THREAD = 192,
	LUA_GLOBAL_BUFFER_THREAD = 224,
};

#define LUA_VM_IN_C (-2)
#define LUA_MAX_TRACES 65536

enum lua_thread {
	LUA_THREAD_GLOBAL = 16,
	LUA_THREAD_BASE = 32,
	LUA_THREAD_STACK_END = 48,
	LUA_THREAD_STACK = 56,
	LUA_THREAD_GLOBALS = 72,
	LUA_THREAD_CFRAME = 80,
	LUA_THREAD_SIZE = 88,
};

#define LUA_CFRAME_FLAGS 3

/* These are the four words below the base of a frame. Only a continuation has the first two. */
enum lua_frame_header {
	LUA_FRAME_CONTINUATION = 0,
	LUA_FRAME_CONTINUATION_PC = 8,
	LUA_FRAME_FUNCTION = 16,
	LUA_FRAME_LINK = 24,
	LUA_FRAME_HEADER_SIZE = 32,
};

#define LUA_FRAME_GAP 16   /* from the caller's slot of the function to the callee's base */
#define LUA_FFI_CALLBACK 1 /* as a continuation */

/* A link is a return address in bytecode, or the distance to the caller's base plus a kind. */
enum lua_link {
	LUA_LINK_C = 1,
	LUA_LINK_CONTINUATION = 2,
	LUA_LINK_VARARG = 3,
	LUA_LINK_PROTECTED_C = 5,
	LUA_LINK_NOT_LUA = 3,
	LUA_LINK_KIND = 7,
};

enum lua_function {
	LUA_FUNCTION_KIND = 10, /* 0 for one in Lua, 1 for one in C, and else a built-in's number */
	LUA_FUNCTION_UPVALUE_COUNT = 11,
	LUA_FUNCTION_CODE = 32,
	LUA_FUNCTION_UPVALUES = 40,
	LUA_FUNCTION_SIZE = 40,
};

#define LUA_C_FUNCTION 1

/* The bytecode follows these, and the constants, lines and variables' names follow that. */
enum lua_proto_field {
	LUA_PROTO_INSTRUCTION_COUNT = 12,
	LUA_PROTO_CONSTANTS = 32, /* objects are numbered downward from there */
	LUA_PROTO_TOTAL_SIZE = 56,
	LUA_PROTO_CHUNK_NAME = 64,
	LUA_PROTO_FIRST_LINE = 72,
	LUA_PROTO_LINE_COUNT = 76,
	LUA_PROTO_LINES = 80,
	LUA_PROTO_UPVALUE_NAMES = 88,
	LUA_PROTO_VARIABLES = 96,
	LUA_PROTO_SIZE = 104,
};

enum lua_instruction {
	LUA_INSTRUCTION_A = 1,
	LUA_INSTRUCTION_C = 2,
	LUA_INSTRUCTION_D = 2, /* 16 bits, in place of B and C */
	LUA_INSTRUCTION_B = 3,
	LUA_INSTRUCTION_SIZE = 4,
};

enum lua_opcode {
	LUA_FNEW = 51,
	LUA_GSET = 55,
	LUA_TSETS = 61,
};

enum lua_string {
	LUA_STRING_ID = 12, /* with the hash, which follows it */
	LUA_STRING_LENGTH = 20,
	LUA_STRING_TEXT = 24,
};

enum lua_upvalue {
	LUA_UPVALUE_POINTER = 32,
};

enum lua_table {
	LUA_TABLE_METATABLE = 32,
	LUA_TABLE_NODES = 40,
	LUA_TABLE_LAST_NODE = 52,
	LUA_TABLE_SIZE = 56,
	LUA_NODE_KEY = 8,
	LUA_NODE_SIZE = 24,
};

enum lua_trace {
	LUA_TRACE_INSTRUCTIONS = 32,
	LUA_TRACE_FIRST_CONSTANT = 40,
	LUA_TRACE_SIZE = 96,
};

enum lua_ir {
	LUA_IR_TYPE = 4,
	LUA_IR_OPCODE = 5,
	LUA_IR_SIZE = 8,
	LUA_IR_TYPE_MASK = 31,
	LUA_IR_OBJECT = 24, /* The opcodes from this to the last wide one are followed by a word, */
	LUA_IR_NULL = 27,   /* but for this one. */
	LUA_IR_LAST_WIDE = 29,
	LUA_IR_CONSTANT_END = 0x8000,
};

static inline uint8_t lua_u8(struct bytes bytes, size_t offset)
{
	return (uint8_t)number_in(bytes, offset, 1);
}

static inline uint32_t lua_u32(struct bytes bytes, size_t offset)
{
	return (uint32_t)number_in(bytes, offset, sizeof(uint32_t));
}

/* Returns 0 if the value is of another type. */
static inline uint64_t lua_object_of(uint64_t value, enum lua_type type)
{
	return ~value >> LUA_POINTER_BITS == type ? value % (UINT64_C(1) << LUA_POINTER_BITS) : 0;
}
