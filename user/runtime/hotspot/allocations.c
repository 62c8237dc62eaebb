#include "user/runtime/hotspot/allocations.h"

#include "resolve/names/jit_names.h"

/* These functions feed the flight recorder, and are called whether or not that is on. */
const struct uprobe_symbol hotspot_uprobes[][MAX_UPROBES] = {
	{ { "_ZN11AllocTracer27send_allocation_in_new_tlabEP5KlassPP12HeapWordImplmmP10JavaThread",
	    UPROBE_NEW_TLAB },
	  { "_ZN11AllocTracer28send_allocation_outside_tlabEP5KlassPP12HeapWordImplmP10JavaThread",
	    UPROBE_OUTSIDE_TLAB } },
	/* JDK 11 */
	{ { "_ZN11AllocTracer27send_allocation_in_new_tlabEP5KlassP8HeapWordmmP6Thread",
	    UPROBE_NEW_TLAB },
	  { "_ZN11AllocTracer28send_allocation_outside_tlabEP5KlassP8HeapWordmP6Thread",
	    UPROBE_OUTSIDE_TLAB } },
	/* JDK 8, since it has had the flight recorder. A KlassHandle is passed as the pointer in
	   it. */
	{ { "_ZN11AllocTracer33send_allocation_in_new_tlab_eventE11KlassHandleP8HeapWordmmP6Thread",
	    UPROBE_NEW_TLAB },
	  { "_ZN11AllocTracer34send_allocation_outside_tlab_eventE11KlassHandleP8HeapWordmP6Thread",
	    UPROBE_OUTSIDE_TLAB } },
	{ { 0 } },
};

static char *name_element(const char *signature)
{
	static const char letters[] = "ZBCSIJFD";
	static const char *const primitives[] = { "boolean", "byte", "char",  "short",
						  "int",     "long", "float", "double" };
	const char *letter = *signature ? strchr(letters, *signature) : NULL;

	if (letter)
		return g_strdup(primitives[letter - letters]);
	if (*signature != 'L')
		return NULL;

	g_autofree char *name = g_strndup(signature + 1, strcspn(signature + 1, ";"));

	return java_stable_name(name);
}

char *hotspot_name_class(void *state G_GNUC_UNUSED, struct bytes class)
{
	g_autofree char *text = g_strndup(class.data, class.size);
	size_t dimensions = strspn(text, "[");

	if (!dimensions)
		return *text ? java_stable_name(text) : NULL;

	g_autofree char *element = name_element(text + dimensions);
	GString *name = g_string_new(element);

	while (dimensions--)
		g_string_append(name, "[]");
	return g_string_free(name, !element);
}
