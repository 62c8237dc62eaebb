#include "user/runtime/luajit/definitions.h"

#define MAX_SLOTS 256
/* A smaller first byte is the whole name of a loop's hidden variable. */
#define FIRST_LETTER 7

struct variable {
	const char *name; /* or NULL */
	uint64_t start;
	uint64_t end;
};

/* Variables are listed by their start, and each takes the lowest free slot. */
struct scope {
	struct bytes list;
	size_t at;
	bool has_next;
	struct variable next;
	size_t count;
	struct variable slots[MAX_SLOTS];
};

static uint64_t read_number(struct scope *scope)
{
	uint64_t number = 0;

	for (unsigned int shift = 0; shift < 32; shift += 7) {
		uint8_t byte = lua_u8(scope->list, scope->at++);

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return number;
}

static void read_variable(struct scope *scope)
{
	uint8_t first = lua_u8(scope->list, scope->at);

	scope->has_next = first;
	scope->next.name =
		first >= FIRST_LETTER ? (const char *)scope->list.data + scope->at : NULL;
	if (scope->next.name)
		scope->at += strnlen(scope->next.name, scope->list.size - scope->at);
	if (scope->at++ >= scope->list.size)
		scope->has_next = false;
	scope->next.start += read_number(scope);
	scope->next.end = scope->next.start + read_number(scope);
}

static void end_variables(struct scope *scope, uint64_t index)
{
	while (scope->count && scope->slots[scope->count - 1].end <= index)
		scope->count--;
}

static void advance(struct scope *scope, uint64_t index)
{
	for (; scope->has_next && scope->next.start <= index; read_variable(scope)) {
		end_variables(scope, scope->next.start);
		if (scope->count < MAX_SLOTS)
			scope->slots[scope->count++] = scope->next;
	}
	end_variables(scope, index);
}

static const char *variable_in(const struct scope *scope, uint8_t slot)
{
	return slot < scope->count ? scope->slots[slot].name : NULL;
}

static uint32_t operand_d(struct bytes code, size_t at)
{
	return (uint32_t)number_in(code, at + LUA_INSTRUCTION_D, sizeof(uint16_t));
}

void lua_visit_definitions(const struct lua_proto *proto, definition_visitor *visit, void *context)
{
	struct scope scope = { .list = lua_proto_part(proto, LUA_PROTO_VARIABLES) };
	struct bytes code = proto->bytes;
	size_t count =
		MIN(lua_u32(code, LUA_PROTO_INSTRUCTION_COUNT), code.size / LUA_INSTRUCTION_SIZE);

	read_variable(&scope);
	for (size_t i = 0; i + 1 < count; i++) {
		size_t at = LUA_PROTO_SIZE + i * LUA_INSTRUCTION_SIZE;
		size_t next = at + LUA_INSTRUCTION_SIZE;

		if (lua_u8(code, at) != LUA_FNEW)
			continue;

		uint64_t defined = lua_proto_constant(proto, operand_d(code, at));
		uint8_t slot = lua_u8(code, at + LUA_INSTRUCTION_A);
		bool is_stored = lua_u8(code, next + LUA_INSTRUCTION_A) == slot;

		advance(&scope, i + 1);
		if (variable_in(&scope, slot))
			visit(context, defined, variable_in(&scope, slot), 0);
		else if (is_stored && lua_u8(code, next) == LUA_GSET)
			visit(context, defined, NULL,
			      lua_proto_constant(proto, operand_d(code, next)));
		else if (is_stored && lua_u8(code, next) == LUA_TSETS)
			visit(context, defined,
			      variable_in(&scope, lua_u8(code, next + LUA_INSTRUCTION_B)),
			      lua_proto_constant(proto, lua_u8(code, next + LUA_INSTRUCTION_C)));
		else
			visit(context, defined, NULL, 0);
	}
}
