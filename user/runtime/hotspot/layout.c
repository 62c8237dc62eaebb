#include "user/runtime/hotspot/layout.h"

#include "resolve/base/byte_reader.h"

#define UNLOAD_COUNTER "java.cls.unloadedClasses"
#define MAX_COUNTERS_SIZE (64 * KIB)
#define FIRST_COUNTER_FIELD 24
#define COUNTER_DATA_FIELD 16

#define DESCRIBE(member, is_required, names)                                                       \
	{ offsetof(struct hotspot_layout, member), is_required, names },

static const struct {
	size_t member;
	bool is_required;
	const char *names;
} fields[] = { HOTSPOT_FIELDS(DESCRIBE) };

const char *hotspot_layout_fill(struct hotspot_layout *layout, GHashTable *vm_structs)
{
	*layout = (struct hotspot_layout){ 0 };
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
		g_auto(GStrv) names = g_strsplit(fields[i].names, " ", -1);
		const struct vm_field *found = NULL;

		for (char **name = names; *name && !found; name++)
			found = g_hash_table_lookup(vm_structs, *name);
		if (found)
			*(struct vm_field *)((char *)layout + fields[i].member) = *found;
		else if (fields[i].is_required)
			return fields[i].names;
	}
	return layout->heaps.exists || layout->only_heap.exists ? NULL : "CodeCache::_heaps";
}

/* The counters that jstat reads: entries of a length, a name's offset, and later the data's. */
static uint64_t find_performance_counter(struct process *process, uint64_t start)
{
	g_autofree uint8_t *bytes = g_malloc(MAX_COUNTERS_SIZE);
	struct byte_reader reader = {
		.bytes = bytes, .size = process_read_some(process, start, bytes, MAX_COUNTERS_SIZE)
	};

	byte_reader_seek(&reader, FIRST_COUNTER_FIELD);
	for (size_t entry = byte_reader_u32(&reader); !reader.failed;) {
		byte_reader_seek(&reader, entry);

		uint32_t length = byte_reader_u32(&reader);

		byte_reader_seek(&reader, entry + byte_reader_u32(&reader));
		if (!strcmp(byte_reader_string(&reader), UNLOAD_COUNTER)) {
			byte_reader_seek(&reader, entry + COUNTER_DATA_FIELD);
			return start + entry + byte_reader_u32(&reader);
		}
		if (length <= COUNTER_DATA_FIELD)
			break;
		entry += length;
	}
	return 0;
}

uint64_t hotspot_find_unload_counter(struct process *process, const struct hotspot_layout *layout)
{
	uint64_t counters = (uint64_t)vm_read(process, 0, layout->counters);
	uint64_t counter = counters ? find_performance_counter(process, counters) : 0;
	uint64_t heap = (uint64_t)vm_read(process, 0, layout->java_heap);

	/* With -XX:-UsePerfData, the count of collections is the next best thing. */
	return counter || !heap || !layout->collections.exists ? counter
							       : heap + layout->collections.offset;
}
