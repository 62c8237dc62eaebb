#include "user/runtime/luajit/protos.h"

#include "user/runtime/interpreter/functions.h"

#define MAX_PROTO_SIZE (4 * MIB)
#define MAX_SHOWN_SOURCE 40

bool lua_proto_copied(const struct copies *copies, uint64_t address, struct lua_proto *proto)
{
	struct bytes header = copied_at(copies, address);

	*proto = (struct lua_proto){ .address = address,
				     .bytes = header,
				     .chunk_name = copied_at(
					     copies, word_in(header, LUA_PROTO_CHUNK_NAME)) };
	return header.size >= LUA_PROTO_SIZE && lua_u8(header, LUA_OBJECT_TYPE) == LUA_PROTO &&
	       lua_u8(proto->chunk_name, LUA_OBJECT_TYPE) == LUA_STRING;
}

/* This is the same for the functions of one file, and differs once its name has been freed. */
static uint64_t lua_proto_chunk(const struct lua_proto *proto)
{
	return hash_pair(word_in(proto->bytes, LUA_PROTO_CHUNK_NAME),
			 word_in(proto->chunk_name, LUA_STRING_ID));
}

uint64_t lua_proto_identity(const struct lua_proto *proto)
{
	uint64_t identity = hash_pair(proto->address, lua_proto_chunk(proto));

	identity = hash_pair(identity, lua_u32(proto->bytes, LUA_PROTO_INSTRUCTION_COUNT));
	identity = hash_pair(identity, lua_u32(proto->bytes, LUA_PROTO_TOTAL_SIZE));
	for (size_t at = LUA_PROTO_FIRST_LINE; at < LUA_PROTO_SIZE; at += WORD_SIZE)
		identity = hash_pair(identity, word_in(proto->bytes, at));
	return identity;
}

uint64_t lua_proto_identity_now(struct process *process, uint64_t address, uint64_t *chunk)
{
	uint8_t header[LUA_PROTO_SIZE];
	uint8_t string[LUA_STRING_TEXT];
	struct lua_proto proto = { .address = address,
				   .bytes = { .data = header, .size = sizeof(header) },
				   .chunk_name = { .data = string, .size = sizeof(string) } };

	if (!process_read(process, address, header, sizeof(header)) ||
	    header[LUA_OBJECT_TYPE] != LUA_PROTO ||
	    !process_read(process, word_in(proto.bytes, LUA_PROTO_CHUNK_NAME), string,
			  sizeof(string)))
		return 0;
	*chunk = lua_proto_chunk(&proto);
	return lua_proto_identity(&proto);
}

void *lua_proto_read(struct process *process, uint64_t address, uint64_t identity, size_t *size)
{
	uint64_t chunk;
	uint32_t total;

	if (lua_proto_identity_now(process, address, &chunk) != identity ||
	    !process_read(process, address + LUA_PROTO_TOTAL_SIZE, &total, sizeof(total)) ||
	    total < LUA_PROTO_SIZE || total > MAX_PROTO_SIZE)
		return NULL;

	g_autofree void *bytes = g_malloc(total);

	if (!process_read(process, address, bytes, total) ||
	    lua_proto_identity_now(process, address, &chunk) != identity)
		return NULL;
	*size = total;
	return g_steal_pointer(&bytes);
}

bool lua_proto_index_of(const struct lua_proto *proto, uint64_t pc, uint32_t *index)
{
	uint64_t next = (pc - proto->address - LUA_PROTO_SIZE) / LUA_INSTRUCTION_SIZE;

	*index = next ? (uint32_t)next - 1 : 0;
	return pc % LUA_INSTRUCTION_SIZE == 0 &&
	       next <= lua_u32(proto->bytes, LUA_PROTO_INSTRUCTION_COUNT);
}

char *lua_proto_file(const struct lua_proto *proto)
{
	struct bytes string = proto->chunk_name;

	if (string.size <= LUA_STRING_TEXT)
		return g_strdup("[string \"\"]");

	g_autofree char *text =
		g_strndup((const char *)string.data + LUA_STRING_TEXT,
			  MIN(string.size - LUA_STRING_TEXT, lua_u32(string, LUA_STRING_LENGTH)));
	int shown = (int)MIN(strcspn(text, "\r\n"), MAX_SHOWN_SOURCE);

	if ((text[0] == '@' || text[0] == '=') && text[1])
		return g_utf8_make_valid(text + 1, -1);

	g_autofree char *source =
		g_strdup_printf("[string \"%.*s%s\"]", shown, text, text[shown] ? "..." : "");

	return g_utf8_make_valid(source, -1);
}

/* The built-in functions that are written in Lua have -1 there. */
uint32_t lua_proto_first_line(const struct lua_proto *proto)
{
	uint32_t line = lua_u32(proto->bytes, LUA_PROTO_FIRST_LINE);

	return line <= INT32_MAX ? line : 0;
}

struct bytes lua_proto_part(const struct lua_proto *proto, enum lua_proto_field field)
{
	uint64_t offset = word_in(proto->bytes, field) - proto->address;

	if (offset >= proto->bytes.size)
		return (struct bytes){ 0 };
	return (struct bytes){ .data = (const char *)proto->bytes.data + offset,
			       .size = proto->bytes.size - offset };
}

/* The first instruction is the function's header, and has no entry. */
GArray *lua_proto_lines(const struct lua_proto *proto)
{
	GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct line_start));
	struct bytes table = lua_proto_part(proto, LUA_PROTO_LINES);
	uint32_t line_count = lua_u32(proto->bytes, LUA_PROTO_LINE_COUNT);
	size_t width = line_count <= UINT8_MAX ? 1 : line_count <= UINT16_MAX ? 2 : 4;
	size_t count =
		MIN(lua_u32(proto->bytes, LUA_PROTO_INSTRUCTION_COUNT), table.size / width + 1);
	uint32_t first = lua_proto_first_line(proto);
	struct line_start start = { .line = first };

	if (table.size)
		g_array_append_val(lines, start);
	for (uint32_t i = 1; i < count; i++) {
		uint32_t line = first + (uint32_t)number_in(table, (i - 1) * width, width);

		if (line == start.line)
			continue;
		start = (struct line_start){ .offset = i, .line = line };
		g_array_append_val(lines, start);
	}
	return lines;
}

uint64_t lua_proto_constant(const struct lua_proto *proto, uint32_t number)
{
	return word_in(proto->bytes, word_in(proto->bytes, LUA_PROTO_CONSTANTS) - proto->address -
					     ((uint64_t)number + 1) * WORD_SIZE);
}
