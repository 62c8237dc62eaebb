#include "user/runtime/hotspot/jvmti/fields.h"

#include <stdlib.h>
#include <string.h>

#define MAX_ANCESTORS 1024

struct ancestors {
	struct handle *interfaces[MAX_ANCESTORS];
	size_t interface_count;
	struct handle *classes[MAX_ANCESTORS]; /* from the class itself up */
	size_t class_count;
};

struct search {
	int32_t index;	  /* or -1 to go by the name */
	const char *name; /* or NULL */
	int32_t passed;
	char *found;
};

static bool has_interface(struct jni *jni, const struct ancestors *ancestors,
			  struct handle *interface)
{
	for (size_t i = 0; i < ancestors->interface_count; i++) {
		if (CALL(jni, IsSameObject, ancestors->interfaces[i], interface))
			return true;
	}
	return false;
}

static void add_interfaces(struct jvmti *jvmti, struct jni *jni, struct ancestors *ancestors,
			   struct handle *class)
{
	struct handle **interfaces = NULL;
	int32_t count = 0;

	if (CALL(jvmti, GetImplementedInterfaces, class, &count, &interfaces))
		return;
	for (int32_t i = 0; i < count && ancestors->interface_count < MAX_ANCESTORS; i++) {
		if (!has_interface(jni, ancestors, interfaces[i]))
			ancestors->interfaces[ancestors->interface_count++] = interfaces[i];
	}
	CALL(jvmti, Deallocate, interfaces);
}

static bool list_ancestors(struct jvmti *jvmti, struct jni *jni, struct ancestors *ancestors,
			   struct handle *class)
{
	for (; class && ancestors->class_count < MAX_ANCESTORS;
	     class = CALL(jni, GetSuperclass, class)) {
		ancestors->classes[ancestors->class_count++] = class;
		add_interfaces(jvmti, jni, ancestors, class);
	}
	for (size_t i = 0; i < ancestors->interface_count; i++)
		add_interfaces(jvmti, jni, ancestors, ancestors->interfaces[i]);
	return !class && ancestors->interface_count < MAX_ANCESTORS;
}

/* False if the search is over. An interface's fields only count. */
static bool search_class(struct jvmti *jvmti, struct handle *class, bool is_interface,
			 struct search *search)
{
	struct field_id **fields = NULL;
	int32_t count = 0;

	if (CALL(jvmti, GetClassFields, class, &count, &fields))
		return false;
	for (int32_t i = 0; i < count && !search->found; i++, search->passed++) {
		char *name = NULL;

		if (is_interface || (!search->name && search->passed != search->index))
			continue;
		CALL(jvmti, GetFieldName, class, fields[i], &name, NULL, NULL);
		if (name && (!search->name || !strcmp(name, search->name)))
			search->found = name;
		else
			CALL(jvmti, Deallocate, name);
	}
	CALL(jvmti, Deallocate, fields);
	return !search->found;
}

static void search_fields(struct jvmti *jvmti, struct jni *jni, struct handle *class,
			  struct search *search)
{
	struct ancestors *ancestors = calloc(1, sizeof(*ancestors));

	if (ancestors && !CALL(jni, PushLocalFrame, 4 * MAX_ANCESTORS)) {
		bool goes_on = list_ancestors(jvmti, jni, ancestors, class);

		for (size_t i = 0; goes_on && i < ancestors->interface_count; i++)
			goes_on = search_class(jvmti, ancestors->interfaces[i], true, search);
		for (size_t i = ancestors->class_count; goes_on && i-- > 0;)
			goes_on = search_class(jvmti, ancestors->classes[i], false, search);
		CALL(jni, PopLocalFrame, NULL);
	}
	has_thrown(jni);
	free(ancestors);
}

char *field_name(struct jvmti *jvmti, struct jni *jni, struct handle *class, int32_t index)
{
	struct search search = { .index = index };

	search_fields(jvmti, jni, class, &search);
	return search.found;
}

int32_t field_index(struct jvmti *jvmti, struct jni *jni, struct handle *class, const char *name)
{
	struct search search = { .index = -1, .name = name };

	search_fields(jvmti, jni, class, &search);
	CALL(jvmti, Deallocate, search.found);
	return search.found ? search.passed - 1 : -1;
}
