#include "user/runtime/hotspot/thread_names.h"

#include "bpf/abi/records.h"
#include "user/runtime/hotspot/classes.h"
#include "user/runtime/hotspot/threads.h"

#define MAX_NAME_LENGTH 256
#define MAX_REMEMBERED_THREADS 65536
#define MAX_ARRAY_HEADER_SIZE 24
/* An array's class tells the kind of array, and the size of its header, in one number. */
#define IS_PRIMITIVE_ARRAY(helper) ((helper) >> 30 == 3)
#define ARRAY_HEADER_SIZE(helper) ((helper) >> 16 & 0xff)

struct known_name {
	uint64_t thread; /* the handle or address of its object */
	char kernel_name[TASK_NAME_SIZE];
	uint64_t hash;
	char text[];
};

struct string {
	const uint8_t *bytes;
	size_t length;
	bool is_utf16;
};

void thread_names_learn(struct jvm *jvm)
{
	struct thread_names *names = &jvm->thread_names;
	uint64_t thread_class = (uint64_t)vm_read(jvm->process, 0, jvm->layout.thread_class);

	names->string_class = (uint64_t)vm_read(jvm->process, 0, jvm->layout.string_class);
	names->name = class_field_offset(jvm, thread_class, "name");
	names->value = class_field_offset(jvm, names->string_class, "value");
	names->coder = class_field_offset(jvm, names->string_class, "coder");
}

void thread_names_plan(const struct jvm *jvm, struct plan_builder *plan)
{
	const struct thread_names *names = &jvm->thread_names;
	const struct heap *heap = &jvm->heap;

	if (!names->name || !names->value)
		return;
	threads_plan_object(jvm, plan, VARIABLE_THREAD, jvm->layout.thread_object);
	heap_plan_copy(heap, plan, names->name);
	heap_plan_field(heap, plan, names->name, LABEL_AFTER_NAME);
	heap_plan_copy(heap, plan, MAX(names->value, names->coder));
	heap_plan_field(heap, plan, names->value, LABEL_AFTER_NAME);
	plan_load(plan, VARIABLE_SCRATCH, VARIABLE_OBJECT, (int32_t)heap_header_size(heap));
	plan_low_half(plan, VARIABLE_SCRATCH);
	if (!names->coder)
		plan_add(plan, VARIABLE_SCRATCH, VARIABLE_SCRATCH, 0);
	plan_copy_more(plan, VARIABLE_OBJECT, 0, MAX_ARRAY_HEADER_SIZE, VARIABLE_SCRATCH);
	plan_label(plan, LABEL_AFTER_NAME);
}

static bool is_string_value(struct jvm *jvm, struct object array)
{
	struct thread_names *names = &jvm->thread_names;
	uint64_t class = heap_class_of(&jvm->heap, array);

	if (class && !names->array_class) {
		uint32_t helper = (uint32_t)vm_read(jvm->process, class, jvm->layout.class_layout);

		names->array_class = IS_PRIMITIVE_ARRAY(helper) ? class : 0;
		names->elements = ARRAY_HEADER_SIZE(helper);
	}
	return class && class == names->array_class && names->elements <= array.bytes.size;
}

/* The result is empty if the name is not certain. */
static struct string copied_name(struct jvm *jvm, uint64_t thread)
{
	const struct thread_names *names = &jvm->thread_names;
	struct object string = heap_field(&jvm->objects, thread_object(jvm, thread), names->name);
	struct object array = heap_field(&jvm->objects, string, names->value);

	if (heap_class_of(&jvm->heap, string) != names->string_class ||
	    !is_string_value(jvm, array))
		return (struct string){ 0 };

	bool is_utf16 = !names->coder || number_in(string.bytes, names->coder, 1);
	size_t size = number_in(array.bytes, heap_header_size(&jvm->heap), sizeof(uint32_t))
		      << !names->coder;

	size = MIN(size, array.bytes.size - names->elements);
	return (struct string){ .bytes = (const uint8_t *)array.bytes.data + names->elements,
				.length = MIN(size >> is_utf16, MAX_NAME_LENGTH),
				.is_utf16 = is_utf16 };
}

/* Returns NULL if the string has half of a surrogate pair. */
static char *to_utf8(struct string string)
{
	gunichar2 units[MAX_NAME_LENGTH];
	glong used;

	if (string.is_utf16)
		memcpy(units, string.bytes, string.length * sizeof(*units));
	for (size_t i = 0; !string.is_utf16 && i < string.length; i++)
		units[i] = string.bytes[i];
	return g_utf16_to_utf8(units, (glong)string.length, &used, NULL, NULL);
}

static struct known_name *remember(struct thread_names *names, uint32_t tid, struct string string)
{
	g_autofree char *text = to_utf8(string);

	if (g_hash_table_size(names->latest) >= MAX_REMEMBERED_THREADS)
		g_hash_table_remove_all(names->latest);
	if (!text)
		return NULL;

	size_t size = strlen(text) + 1;
	struct known_name *known = g_malloc0(sizeof(*known) + size);

	memcpy(known->text, text, size);
	g_hash_table_insert(names->latest, GUINT_TO_POINTER(tid), known);
	return known;
}

const char *thread_names_find(void *state, const struct snapshot *snapshot, const char *kernel_name)
{
	struct jvm *jvm = state;
	struct thread_names *names = &jvm->thread_names;
	bool was_unwound =
		jvm->sample_time == snapshot->moment.time && jvm->sample_tid == snapshot->tid;
	uint64_t thread = was_unwound ? thread_word(jvm, jvm->layout.thread_object.offset) : 0;

	if (!thread)
		return NULL;
	if (!names->latest)
		names->latest = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	struct string string = copied_name(jvm, thread);
	struct known_name *known =
		g_hash_table_lookup(names->latest, GUINT_TO_POINTER(snapshot->tid));

	/* While objects move, the last name stands, unless the kernel's shows that it has changed.
	 */
	if (!string.length)
		return known && known->thread == thread &&
				       !strncmp(known->kernel_name, kernel_name, TASK_NAME_SIZE)
			       ? known->text
			       : NULL;

	uint64_t hash = hash_bytes((const char *)string.bytes, string.length << string.is_utf16);

	if (!known || known->hash != hash)
		known = remember(names, snapshot->tid, string);
	if (!known)
		return NULL;
	known->thread = thread;
	known->hash = hash;
	g_strlcpy(known->kernel_name, kernel_name, sizeof(known->kernel_name));
	return known->text;
}
