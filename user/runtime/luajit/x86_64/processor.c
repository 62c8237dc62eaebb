#include "user/runtime/luajit/processor.h"

#include "user/runtime/luajit/layout.h"

#define ANY 0x100
#define ANY_32 ANY, ANY, ANY, ANY
#define MAX_GLOBAL_SIZE 1024
#define MAX_DISPATCH 65536

const struct lua_registers lua_registers = {
	.dispatch = CPU_14, .pc = CPU_BX, .base = CPU_DX, .kept_base = CPU_FP
};

const struct lua_cframe lua_cframe = { .result_count = 8,
				       .thread = 16,
				       .pc = 24,
				       .previous = 32,
				       .return_address = 72,
				       .size = 80,
				       .saved_words = 6 };

static const uint16_t trace_entry[] = {
	0x49, 0x8b, 0x8e, ANY_32,	/* mov rcx, [r14 + traces] */
	0x48, 0x8b, 0x04, 0xc1,		/* mov rax, [rcx + rax * 8] */
	0x48, 0x8b, 0x40, 0x58,		/* mov rax, [rax + mcode] */
	0x48, 0x8b, 0x6c, 0x24,	  0x10, /* mov rbp, [rsp + thread] */
	0x49, 0x89, 0x96, ANY_32,	/* mov [r14 + trace_base], rdx */
	0x49, 0x89, 0xae, ANY_32,	/* mov [r14 + buffer_thread], rbp */
};

enum trace_entry_operand {
	TRACES = 3,
	TRACE_BASE = 23,
	BUFFER_THREAD = 30,
};

static const uint8_t *find_trace_entry(const uint8_t *code, size_t size)
{
	for (size_t at = 0; at + G_N_ELEMENTS(trace_entry) <= size; at++) {
		size_t i = 0;

		while (i < G_N_ELEMENTS(trace_entry) &&
		       (trace_entry[i] == ANY || trace_entry[i] == code[at + i]))
			i++;
		if (i == G_N_ELEMENTS(trace_entry))
			return code + at;
	}
	return NULL;
}

static int64_t operand_at(const uint8_t *bytes)
{
	int32_t operand;

	memcpy(&operand, bytes, sizeof(operand));
	return operand;
}

static bool has_instruction(struct bytes code, const char opcode[static 3], int32_t operand)
{
	uint8_t wanted[3 + sizeof(operand)];

	memcpy(wanted, opcode, 3);
	memcpy(wanted + 3, &operand, sizeof(operand));
	return memmem(code.data, code.size, wanted, sizeof(wanted));
}

bool lua_learn_offsets(const uint8_t *code, size_t size, struct lua_build *build)
{
	const uint8_t *entry = find_trace_entry(code, size);
	struct bytes all = { .data = code, .size = size };

	if (!entry)
		return false;

	int64_t dispatch = LUA_GLOBAL_BUFFER_THREAD - operand_at(entry + BUFFER_THREAD);
	int64_t trace_base = dispatch + operand_at(entry + TRACE_BASE);
	int64_t traces = dispatch + operand_at(entry + TRACES);

	if (trace_base <= LUA_GLOBAL_BUFFER_THREAD || trace_base > MAX_GLOBAL_SIZE ||
	    traces <= trace_base || dispatch <= traces || dispatch > MAX_DISPATCH)
		return false;
	build->dispatch = (int32_t)dispatch;
	build->trace_base = (int32_t)trace_base;
	build->running_thread = build->trace_base - (int32_t)WORD_SIZE;
	build->traces = (int32_t)traces;
	/* add r14, dispatch; mov dword [r14 + vm_state], ...; mov [r14 + running_thread], rbp */
	return has_instruction(all, "\x49\x81\xc6", build->dispatch) &&
	       has_instruction(all, "\x41\xc7\x86", LUA_GLOBAL_VM_STATE - build->dispatch) &&
	       has_instruction(all, "\x49\x89\xae", build->running_thread - build->dispatch);
}
