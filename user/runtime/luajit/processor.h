/* What LuaJIT does differently on each processor. */
#pragma once

#include "user/arch/arch.h"
#include "user/runtime/luajit/layout.h"

struct lua_registers {
	enum cpu_register dispatch; /* in traces too */
	enum cpu_register pc;
	enum cpu_register base;
	/* While the interpreter calls a helper, this has the base, or the thread that has it. */
	enum cpu_register kept_base;
};

/* The interpreter's native frame, which LuaJIT calls a cframe. */
struct lua_cframe {
	int32_t result_count; /* 32 bits; negative if it runs no Lua frames */
	int32_t thread;
	int32_t pc;
	int32_t previous; /* of the same thread */
	int32_t return_address;
	int32_t size;
	/* A helper saves its caller's registers in so many words, below its return address. */
	int32_t saved_words;
};

extern const struct lua_registers lua_registers;
extern const struct lua_cframe lua_cframe;

/* Takes the whole interpreter. Returns false unless all of it agrees with layout.h. */
bool lua_learn_offsets(const uint8_t *code, size_t size, struct lua_build *build);
