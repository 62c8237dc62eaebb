/* A prototype is the code of a Lua function, which all its closures share. */
#pragma once

#include "user/process/memory.h"
#include "user/runtime/luajit/layout.h"

struct lua_proto {
	uint64_t address;
	struct bytes bytes;	 /* the header, or all of it */
	struct bytes chunk_name; /* a string object, perhaps without all of its text */
};

/* Returns false if it was not copied at the sample. */
bool lua_proto_copied(const struct copies *copies, uint64_t address, struct lua_proto *proto);

/* This tells it from a later one at its address. */
uint64_t lua_proto_identity(const struct lua_proto *proto);

/* Gives the identity of what is at the address now, and that one's chunk, or returns 0. */
uint64_t lua_proto_identity_now(struct process *process, uint64_t address, uint64_t *chunk);

/* Returns all its bytes, for g_free, or NULL once it has been collected. */
void *lua_proto_read(struct process *process, uint64_t address, uint64_t identity, size_t *size);

/* Gives the index of the instruction before the pc. Returns false if that is not this one's. */
bool lua_proto_index_of(const struct lua_proto *proto, uint64_t pc, uint32_t *index);

/* Both are as LuaJIT's messages have them. The line is 0 for a whole chunk, or without lines. */
char *lua_proto_file(const struct lua_proto *proto);
uint32_t lua_proto_first_line(const struct lua_proto *proto);

/* The rest need all its bytes. This gives those from where a field points on. */
struct bytes lua_proto_part(const struct lua_proto *proto, enum lua_proto_field field);

/* Returns an array of struct line_start, by the index of the instruction. */
GArray *lua_proto_lines(const struct lua_proto *proto);

/* Returns the address of a constant object, or 0. */
uint64_t lua_proto_constant(const struct lua_proto *proto, uint32_t number);
