#include "user/runtime/hotspot/allocations.h"

#include "bpf/abi/hotspot.h"
#include "resolve/names/jit_names.h"
#include "user/runtime/hotspot/classes.h"
#include "user/runtime/hotspot/heap.h"

#define MAX_ELEMENT_SHIFT 3

/* These functions feed the flight recorder, and are called whether or not that is on. */
static const struct uprobe_symbol uprobes[][MAX_UPROBES] = {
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

static uint64_t class_of(void *state, struct bytes object)
{
	const struct jvm *jvm = state;

	return jvm->heap.collector ? heap_class_of(&jvm->heap, (struct object){ .bytes = object })
				   : 0;
}

/*
 * A positive layout helper is an instance's size, with a flag in bit 0. A negative one is an
 * array's: from the top, a tag, the header's size, the element's type and the log of its size.
 */
static bool read_class(void *state, uint64_t address, struct object_class *class)
{
	struct jvm *jvm = state;
	int32_t helper = (int32_t)vm_read(jvm->process, address, jvm->layout.class_layout);
	uint8_t element_shift = helper & UINT8_MAX;
	g_autofree char *raw = helper ? class_read_name(jvm, address) : NULL;

	if (!raw || (helper < 0) != (*raw == '[') ||
	    (helper < 0 && element_shift > MAX_ELEMENT_SHIFT))
		return false;
	*class = (struct object_class){
		.name = hotspot_name_class(
			jvm, (struct bytes){ raw, MIN(strlen(raw), CLASS_NAME_SIZE) }),
		.size = helper > 0 ? (uint32_t)helper & ~1U : (uint32_t)helper >> 16 & UINT8_MAX,
		.element_size = helper > 0 ? 0 : 1U << element_shift,
		.length_offset = heap_header_size(&jvm->heap),
		.length_mask = INT32_MAX,
		.alignment = jvm->heap.alignment,
	};
	return class->name;
}

const struct allocation_ops hotspot_allocations = {
	.uprobes = uprobes,
	.name_class = hotspot_name_class,
	.class_of = class_of,
	.read_class = read_class,
};
