/* Fields may come in any order but refer to each other, so there is a pass for each kind. */
#include <inttypes.h>

#include "resolve/debug/demangle.h"
#include "user/format/node_forecast.h"
#include "user/format/pprof/elements.h"
#include "user/format/pprof/fields.h"
#include "user/format/pprof/parts.h"
#include "user/format/pprof/pprof.h"
#include "user/format/pprof/pruning.h"
#include "user/format/pprof/types.h"
#include "user/profile/heap_values.h"
#include "user/profile/labels.h"

#define MAX_INLINED_LINES 1024
#define SNIFFED_SIZE 4096
#define COST_OF_LABEL 256
#define COST_OF_REFUSED_SYMBOL (64 * KIB)

struct known_thread {
	uint64_t hash;	 /* of a sample's labels */
	uint32_t number; /* in the profile, + 1 */
};

struct reader {
	struct pprof_parts parts;
	struct pprof_elements elements;
	struct sample_types types;
	struct pruning pruning;
	struct intern_table threads; /* of known_thread */
	struct node_forecast forecast;
	uint32_t most_lines; /* of any location */
	uint32_t newer_version;
	bool has_negative_values;
	bool reads_heap;
	const char *program; /* stands in for a process label */
};

static const char *pprof_string(struct pprof_parts *parts, int64_t index)
{
	parts->is_corrupt |= (uint64_t)index >= parts->strings->len;
	return parts->is_corrupt ? "" : parts->strings->pdata[index];
}

/* Charges the budget for a string that is about to be hashed or copied once more. */
static const char *paid_for(struct pprof_parts *parts, const char *text)
{
	return text && pprof_spend(parts, strlen(text)) ? text : "";
}

static const char *used_string(struct pprof_parts *parts, int64_t index)
{
	return paid_for(parts, pprof_string(parts, index));
}

static struct sample_type type_of(struct reader *reader, const Pprof__ValueType *saved)
{
	return (struct sample_type){ .name = used_string(&reader->parts, saved->type),
				     .unit = used_string(&reader->parts, saved->unit) };
}

static void add_type(void *context, const void *message)
{
	struct reader *reader = context;

	reader->parts.is_corrupt |= reader->types.count == MAX_SAMPLE_TYPES;
	if (!reader->parts.is_corrupt)
		reader->types.all[reader->types.count++] = type_of(reader, message);
}

static void add_period_type(void *context, const void *message)
{
	struct reader *reader = context;

	reader->types.period_type = type_of(reader, message);
}

static void add_mapping(void *context, const void *message)
{
	struct reader *reader = context;
	const Pprof__Mapping *mapping = message;
	struct pprof_parts *parts = &reader->parts;
	struct module module = { .name = used_string(parts, mapping->filename),
				 .build_id = used_string(parts, mapping->build_id),
				 .start = mapping->memory_start,
				 .limit = mapping->memory_limit,
				 .offset = mapping->file_offset };

	if (!reader->program)
		reader->program = strrchr(module.name, '/') ? strrchr(module.name, '/') + 1 : "";
	pprof_note_number(parts, &parts->modules, mapping->id,
			  profile_add_module(parts->profile, module));
}

/* A symbol can take long to demangle, and longest when that is given up. */
static char *demangle(struct pprof_parts *parts, const char *symbol)
{
	char *name = demangle_symbol(symbol);
	bool is_mangled = g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R");

	pprof_spend(parts, is_mangled && !strcmp(name, symbol)
				   ? COST_OF_REFUSED_SYMBOL
				   : 8 * (strlen(symbol) + strlen(name)));
	return name;
}

static void add_function(void *context, const void *message)
{
	struct reader *reader = context;
	const Pprof__Function *saved = message;
	struct pprof_parts *parts = &reader->parts;
	struct function function = { .name = used_string(parts, saved->name),
				     .raw_name = used_string(parts, saved->system_name),
				     .file = used_string(parts, saved->filename),
				     .start_line = (uint64_t)saved->start_line };
	/* Other tools leave demangling to the reader. */
	g_autofree char *demangled = !*function.name || !strcmp(function.name, function.raw_name)
					     ? demangle(parts, function.raw_name)
					     : NULL;

	function.name = demangled ? demangled : function.name;
	function.name = *function.name ? function.name : "[unknown]";
	pprof_note_number(parts, &parts->functions, saved->id,
			  profile_add_function(parts->profile, function));
}

static void name_by_address(struct profile *profile, uint32_t number)
{
	const struct location *location = profile_location(profile, number);
	const struct module *module = profile_module(profile, location->module);
	g_autofree char *file = g_path_get_basename(module->name);
	g_autofree char *name =
		*module->name ? g_strdup_printf("%s+0x%" PRIx64, file,
						location->address - module->start + module->offset)
			      : g_strdup_printf("0x%" PRIx64, location->address);

	profile_set_name(profile, number, name);
}

/* Views make a label for each line, out of its function's name and file. */
static void pay_for_labels(struct pprof_parts *parts, uint32_t number)
{
	const struct location *location = profile_location(parts->profile, number);
	const struct source_line *lines = profile_lines(parts->profile, location);

	for (uint32_t i = 0; i < location->line_count; i++) {
		const struct function *function =
			profile_function(parts->profile, lines[i].function);

		pprof_spend(parts, strlen(function->name) + strlen(function->file));
	}
}

static void add_location(void *context, const void *message)
{
	struct reader *reader = context;
	const Pprof__Location *saved = message;
	struct pprof_parts *parts = &reader->parts;
	uint32_t module = id_map_find(&parts->modules, saved->mapping_id)
				  ? pprof_number(parts, &parts->modules, saved->mapping_id)
				  : profile_add_module(parts->profile,
						       (struct module){ .limit = UINT64_MAX });
	uint32_t number = profile_add_location(parts->profile, module, saved->address);
	struct source_line lines[MAX_INLINED_LINES];

	parts->is_corrupt |= saved->n_line > MAX_INLINED_LINES;
	for (size_t i = 0; i < saved->n_line && !parts->is_corrupt; i++)
		lines[i] = (struct source_line){
			.function =
				pprof_number(parts, &parts->functions, saved->line[i]->function_id),
			.line = (uint32_t)MAX(saved->line[i]->line, 0),
			.column = (uint32_t)CLAMP(saved->line[i]->column, 0, INT32_MAX)
		};
	if (parts->is_corrupt)
		return;
	if (saved->n_line) {
		size_t dropped =
			pruning_add_location(&reader->pruning, parts, number, lines, saved->n_line);

		profile_set_lines(parts->profile, number, lines + dropped, saved->n_line - dropped);
	} else {
		paid_for(parts, profile_module(parts->profile, module)->name);
		name_by_address(parts->profile, number);
	}
	reader->most_lines =
		MAX(reader->most_lines, profile_location(parts->profile, number)->line_count);
	pay_for_labels(parts, number);
	pprof_note_number(parts, &parts->locations, saved->id, number);
}

static bool is_id(const char *key)
{
	return !strcmp(key, "pid") || !strcmp(key, "tid");
}

static uint32_t new_thread(struct reader *reader, const Pprof__Sample *sample)
{
	struct thread thread = { .process = paid_for(&reader->parts, reader->program) };
	g_autoptr(GTree) others = labels_new();

	for (size_t i = 0; i < sample->n_label; i++) {
		const char *key = used_string(&reader->parts, sample->label[i]->key);
		const char *text = used_string(&reader->parts, sample->label[i]->str);
		const char **member = thread_label_member(&thread, key);

		if (is_id(key))
			*(*key == 'p' ? &thread.pid : &thread.tid) =
				(uint32_t)sample->label[i]->num;
		else if (member)
			*member = text;
		else if (pprof_spend(&reader->parts, COST_OF_LABEL))
			labels_set(others, key, text);
	}

	g_autofree char *joined = labels_joined(others);

	thread.labels = joined;
	return profile_add_thread(reader->parts.profile, thread);
}

/* Other numbers, such as times and sizes, would make a thread of each sample. */
static uint32_t add_thread(struct reader *reader, const Pprof__Sample *sample)
{
	struct known_thread key = { 0 };

	for (size_t i = 0; i < sample->n_label; i++) {
		const Pprof__Label *label = sample->label[i];

		if (label->str || is_id(pprof_string(&reader->parts, label->key)))
			key.hash = hash_pair(hash_pair(key.hash + 1, (uint64_t)label->key),
					     hash_pair((uint64_t)label->str, (uint64_t)label->num));
	}

	struct known_thread *known =
		intern_table_at(&reader->threads, intern_table_add(&reader->threads, &key));

	if (!known->number)
		known->number = new_thread(reader, sample) + 1;
	return known->number - 1;
}

/* As in pprof, nothing is cut before the first frame that stays, or no frame might be left. */
static uint32_t add_stack(struct reader *reader, const Pprof__Sample *saved)
{
	struct pprof_parts *parts = &reader->parts;
	uint32_t stack = EMPTY_STACK;
	bool may_be_too_deep = saved->n_location_id * reader->most_lines > MAX_INPUT_DEPTH;
	bool may_cut = false;
	size_t depth = 0;

	for (size_t i = saved->n_location_id; i-- > 0;) {
		uint32_t location = pprof_number(parts, &parts->locations, saved->location_id[i]);
		enum cut cut = reader->pruning.drop ? pruning_cut_at(&reader->pruning, location)
						    : CUT_NOTHING;

		if (parts->is_corrupt || (may_cut && cut == CUT_LOCATION))
			break;
		/* Views make a frame of each inlined function. */
		depth += may_be_too_deep ? profile_location(parts->profile, location)->line_count
					 : 0;
		parts->is_corrupt = depth > MAX_INPUT_DEPTH;
		stack = profile_add_call(parts->profile, stack, location);
		if (may_cut && cut == CUT_CALLEES)
			break;
		may_cut |= cut == CUT_NOTHING;
	}
	return stack;
}

static void add_sample(void *context, const void *message)
{
	struct reader *reader = context;
	const Pprof__Sample *saved = message;
	struct pprof_parts *parts = &reader->parts;
	struct sample sample = { .thread = add_thread(reader, saved) };
	uint64_t earlier_nodes = intern_table_count(&parts->profile->stacks);

	parts->is_corrupt |= saved->n_value != reader->types.count;
	sample.stack = add_stack(reader, saved);
	if (!pprof_spend(parts, (intern_table_count(&parts->profile->stacks) - earlier_nodes) *
					COST_OF_STACK_NODE))
		return;
	reader->has_negative_values |=
		!sample_types_weigh(&reader->types, saved->value, parts->profile, &sample);

	uint32_t number =
		sample.count || sample.value ? profile_add_sample(parts->profile, sample) + 1 : 0;

	g_array_append_val(parts->samples, number);
}

static void forecast_sample(void *context, const void *message)
{
	struct reader *reader = context;
	const Pprof__Sample *saved = message;
	uint64_t hash = 0;

	for (size_t i = saved->n_location_id; i-- > 0 && !reader->parts.is_corrupt;) {
		hash = hash_pair(hash, saved->location_id[i]);
		reader->parts.is_corrupt = !node_forecast_add(&reader->forecast, hash);
	}
}

static void forecast_samples(struct reader *reader)
{
	struct input_budget *budget = reader->parts.budget;
	uint64_t spent = budget->spent;

	if (!node_forecast_is_needed(budget, reader->elements.file.size))
		return;
	node_forecast_init(&reader->forecast, budget);
	elements_visit(&reader->elements, "sample", forecast_sample, reader);
	node_forecast_clear(&reader->forecast);
	/* The samples are paid for when they are added. */
	budget->spent = spent;
}

static void add_extras(void *context, const void *message)
{
	struct reader *reader = context;
	const Pprof__Extras *extras = message;

	if (extras->format_version > PPROF_FORMAT_VERSION) {
		reader->newer_version = extras->format_version;
		return;
	}
	pprof_read_extras(&reader->parts, extras);
	if (extras->times)
		pprof_read_times(&reader->parts, &reader->types, extras->times);
	if (extras->heap && reader->reads_heap)
		pprof_read_heap(&reader->parts, extras->heap);
}

static const char *string_field(struct reader *reader, const char *name)
{
	return pprof_string(&reader->parts, (int64_t)elements_number(&reader->elements, name));
}

static void read_types(struct reader *reader)
{
	reader->types.period_type = (struct sample_type){ .name = "", .unit = "" };
	elements_visit(&reader->elements, "sample_type", add_type, reader);
	elements_visit(&reader->elements, "period_type", add_period_type, reader);
	reader->types.period = elements_number(&reader->elements, "period");
	reader->types.default_name = string_field(reader, "default_sample_type");
}

/* A heap is read whole, as all that was allocated, since each of its types follows from that. */
static struct profile *choose_type(struct reader *reader, struct value_choice *choice)
{
	const char *wanted = choice->wanted;

	reader->reads_heap = elements_have_heap(&reader->elements) &&
			     (!choice->is_required || is_heap_value(wanted));
	choice->wanted = reader->reads_heap ? ALLOCATED_BYTES : wanted;

	struct profile *profile = sample_types_choose(&reader->types, choice);

	choice->wanted = wanted;
	return profile;
}

static void read_contents(struct reader *reader)
{
	struct pprof_parts *parts = &reader->parts;

	parts->profile->started_at = elements_number(&reader->elements, "time_nanos");
	parts->profile->duration = elements_number(&reader->elements, "duration_nanos");
	pruning_init(&reader->pruning, string_field(reader, "drop_frames"),
		     string_field(reader, "keep_frames"));
	intern_table_init(&reader->threads, sizeof(struct known_thread), sizeof(uint64_t));
	parts->modules = id_map_new();
	parts->functions = id_map_new();
	parts->locations = id_map_new();
	parts->samples = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	elements_visit(&reader->elements, "mapping", add_mapping, reader);
	elements_visit(&reader->elements, "function", add_function, reader);
	elements_visit(&reader->elements, "location", add_location, reader);
	forecast_samples(reader);
	elements_visit(&reader->elements, "sample", add_sample, reader);
	elements_visit(&reader->elements, "jitprof", add_extras, reader);
	sample_types_weigh_timeline(&reader->types, parts->profile);
	id_map_clear(&parts->modules);
	id_map_clear(&parts->functions);
	id_map_clear(&parts->locations);
	g_array_unref(parts->samples);
	intern_table_clear(&reader->threads);
	pruning_clear(&reader->pruning);
}

static bool check_outcome(const struct reader *reader, GError **error)
{
	if (reader->parts.budget->is_exceeded)
		return fail(error, BUDGET_PROBLEM);
	if (!reader->parts.profile)
		return fail(error, NOT_PPROF);
	if (reader->newer_version)
		return fail(error, "it has format version %u; upgrade jitprof",
			    reader->newer_version);
	if (reader->pruning.is_too_slow)
		return fail(error, "its drop_frames or keep_frames takes too long to match");
	if (reader->has_negative_values)
		return fail(
			error,
			"it has negative values; give the two profiles to jitprof diff instead");
	return !reader->parts.is_corrupt ||
	       fail(error, "it is a corrupt pprof file, or one with a stack over %d frames",
		    MAX_INPUT_DEPTH);
}

static struct profile *read_profile(const uint8_t *bytes, size_t size, struct input_budget *budget,
				    struct value_choice *choice, GError **error)
{
	g_autoptr(GStringChunk) storage = g_string_chunk_new(64 * KIB);
	g_autoptr(GPtrArray) strings = g_ptr_array_new();
	struct reader reader = { .parts = { .strings = strings, .budget = budget } };

	elements_init(&reader.elements, &reader.parts, bytes, size);
	elements_read_strings(&reader.elements, storage);
	/* The first string is always the empty one. */
	reader.parts.is_corrupt |= *pprof_string(&reader.parts, 0) != '\0';
	read_types(&reader);
	if (!reader.parts.is_corrupt && reader.types.count) {
		reader.parts.profile = choose_type(&reader, choice);
		if (!reader.parts.profile) {
			fail(error, "it has no sample type '%s'; choose from %s", choice->wanted,
			     choice->types);
			return NULL;
		}
		read_contents(&reader);
	}
	if (!check_outcome(&reader, error))
		g_clear_pointer(&reader.parts.profile, profile_free);
	return reader.parts.profile;
}

/* Every pprof file has a NUL in it, for its empty first string, and starts with small numbers. */
static bool recognises(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < MIN(size, SNIFFED_SIZE); i++) {
		if (bytes[i] < '\a')
			return true;
	}
	return memchr(bytes, '\0', size) || !pprof_check_not_legacy(bytes, size, NULL);
}

const struct format_reader pprof_reader = {
	.elements = "fields",
	.recognises = recognises,
	.check_start = pprof_check_not_legacy,
	.scan = scan_fields,
	.read = read_profile,
};
