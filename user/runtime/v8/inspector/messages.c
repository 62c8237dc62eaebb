#include "user/runtime/v8/inspector/messages.h"

#include <json.h>

#define MAX_NUMBER (UINT64_C(1) << 53)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

static const char *const type_names[] = {
	[MESSAGE_STARTED] = "started", [MESSAGE_CHUNK] = "chunk", [MESSAGE_SURVIVORS] = "survivors",
	[MESSAGE_EXITING] = "exiting", [MESSAGE_ERROR] = "error",
};

static uint64_t number_of(const json_object *value)
{
	return json_object_is_type(value, json_type_int)
		       ? MIN(json_object_get_uint64(value), MAX_NUMBER)
		       : 0;
}

static const char *text_of(json_object *value)
{
	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

static bool read_ids(const json_object *list, GArray *ids)
{
	if (!json_object_is_type(list, json_type_array))
		return false;
	for (size_t i = 0; i < json_object_array_length(list); i++) {
		uint64_t id = number_of(json_object_array_get_idx(list, i));

		g_array_append_val(ids, id);
	}
	g_array_sort(ids, compare_leading_u64);
	return true;
}

/* json-c takes a kilobyte for each object or list, however empty. */
static bool is_flat(const char *line)
{
	size_t containers = 0;
	bool is_in_string = false;

	for (; *line; line++) {
		if (is_in_string && *line == '\\' && line[1])
			line++;
		else if (*line == '"')
			is_in_string = !is_in_string;
		else if (!is_in_string && *line == '\'')
			return false;
		else if (!is_in_string)
			containers += *line == '{' || *line == '[';
	}
	return containers <= 2;
}

bool message_parse(const char *line, struct message *message)
{
	g_autoptr(json_object) object = NULL;
	json_tokener *tokener = json_tokener_new();

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	if (is_flat(line))
		object = json_tokener_parse_ex(tokener, line, -1);
	json_tokener_free(tokener);
	*message = (struct message){
		.heap_size = number_of(json_object_object_get(object, "heapSize")),
		.pause = number_of(json_object_object_get(object, "pause")),
		.ids = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
		.text = g_strdup(text_of(json_object_object_get(object, "text"))),
	};

	const char *type = text_of(json_object_object_get(object, "type"));

	while (strcmp(type, type_names[message->type]) != 0) {
		if (message->type++ == MESSAGE_ERROR)
			return false;
	}
	return message->type != MESSAGE_SURVIVORS ||
	       read_ids(json_object_object_get(object, "ids"), message->ids);
}

void message_clear(struct message *message)
{
	g_clear_pointer(&message->ids, g_array_unref);
	g_clear_pointer(&message->text, g_free);
}
