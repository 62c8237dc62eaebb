#include "user/push/otlp/halves.h"

#include "user/push/gzip.h"
#include "user/push/otlp/request.h"

/* The request comes from the spool, which may be damaged, so every index is checked. */
struct copier {
	const Otlp__Dictionary *from;
	struct otlp_request *into;
	int32_t *locations; /* by the old index; 0 until copied */
	bool is_damaged;
};

typedef int32_t entry_copier(struct copier *copier, int32_t index);

static bool is_set(struct copier *copier, int32_t index, size_t count)
{
	copier->is_damaged |= index && (size_t)index >= count;
	return index && !copier->is_damaged;
}

/* The caller frees the result. */
static int32_t *copy_each(struct copier *copier, entry_copier *copy, const int32_t *indices,
			  size_t count)
{
	int32_t *copies = g_new(int32_t, count);

	for (size_t i = 0; i < count; i++)
		copies[i] = copy(copier, indices[i]);
	return copies;
}

static int32_t copy_string(struct copier *copier, int32_t index)
{
	if (!is_set(copier, index, copier->from->n_strings))
		return 0;
	return otlp_add_string(copier->into, copier->from->strings[index]);
}

static int32_t copy_attribute(struct copier *copier, int32_t index)
{
	if (!is_set(copier, index, copier->from->n_attributes))
		return 0;

	Otlp__Attribute attribute = *copier->from->attributes[index];

	attribute.key = copy_string(copier, attribute.key);
	return otlp_add(copier->into, OTLP_ATTRIBUTES, &attribute);
}

static int32_t copy_mapping(struct copier *copier, int32_t index)
{
	if (!is_set(copier, index, copier->from->n_mappings))
		return 0;

	Otlp__Mapping mapping = *copier->from->mappings[index];
	g_autofree int32_t *attributes =
		copy_each(copier, copy_attribute, mapping.attributes, mapping.n_attributes);

	mapping.attributes = attributes;
	mapping.filename = copy_string(copier, mapping.filename);
	return otlp_add(copier->into, OTLP_MAPPINGS, &mapping);
}

static int32_t copy_function(struct copier *copier, int32_t index)
{
	if (!is_set(copier, index, copier->from->n_functions))
		return 0;

	Otlp__Function function = *copier->from->functions[index];

	function.name = copy_string(copier, function.name);
	function.system_name = copy_string(copier, function.system_name);
	function.filename = copy_string(copier, function.filename);
	return otlp_add(copier->into, OTLP_FUNCTIONS, &function);
}

static int32_t copy_location(struct copier *copier, int32_t index)
{
	if (!is_set(copier, index, copier->from->n_locations))
		return 0;
	if (copier->locations[index])
		return copier->locations[index];

	Otlp__Location location = *copier->from->locations[index];
	g_autofree Otlp__Line *lines = g_new(Otlp__Line, location.n_lines);
	g_autofree Otlp__Line **pointers = g_new(Otlp__Line *, location.n_lines);
	g_autofree int32_t *attributes =
		copy_each(copier, copy_attribute, location.attributes, location.n_attributes);

	for (size_t i = 0; i < location.n_lines; i++) {
		lines[i] = *location.lines[i];
		lines[i].function = copy_function(copier, lines[i].function);
		pointers[i] = &lines[i];
	}
	location.lines = pointers;
	location.attributes = attributes;
	location.mapping = copy_mapping(copier, location.mapping);
	return copier->locations[index] = otlp_add(copier->into, OTLP_LOCATIONS, &location);
}

static int32_t copy_stack(struct copier *copier, int32_t index)
{
	if (!is_set(copier, index, copier->from->n_stacks))
		return 0;

	Otlp__Stack stack = *copier->from->stacks[index];
	g_autofree int32_t *locations =
		copy_each(copier, copy_location, stack.locations, stack.n_locations);

	stack.locations = locations;
	return otlp_add(copier->into, OTLP_STACKS, &stack);
}

static void copy_sample(struct copier *copier, Otlp__Sample sample)
{
	g_autofree int32_t *attributes =
		copy_each(copier, copy_attribute, sample.attributes, sample.n_attributes);

	sample.attributes = attributes;
	sample.stack = copy_stack(copier, sample.stack);
	otlp_add_sample(copier->into, &sample);
}

static Otlp__ValueType copy_type(struct copier *copier, const Otlp__ValueType *from)
{
	Otlp__ValueType type = OTLP__VALUE_TYPE__INIT;

	copier->is_damaged |= !from;
	type.type = copy_string(copier, from ? from->type : 0);
	type.unit = copy_string(copier, from ? from->unit : 0);
	return type;
}

static void copy_heading(struct copier *copier, Otlp__Profile heading)
{
	Otlp__ValueType sample_type = copy_type(copier, heading.sample_type);
	Otlp__ValueType period_type = copy_type(copier, heading.period_type);

	heading.sample_type = &sample_type;
	heading.period_type = &period_type;
	heading.n_samples = 0;
	heading.profile_id.len = 0;
	otlp_begin_profile(copier->into, &heading);
}

/* A sample, with all that it belongs to. */
struct placed_sample {
	const Otlp__Resource *resource;
	const Otlp__Profile *profile;
	const Otlp__Sample *sample;
};

static GArray *list_samples(const Otlp__Request *request)
{
	GArray *all = g_array_new(FALSE, FALSE, sizeof(struct placed_sample));

	for (size_t i = 0; i < request->n_resources; i++) {
		const Otlp__ResourceProfiles *of = request->resources[i];
		struct placed_sample placed = { .resource = of->resource };

		for (size_t j = 0; of->resource && of->n_scopes && j < of->scopes[0]->n_profiles;
		     j++) {
			placed.profile = of->scopes[0]->profiles[j];
			for (size_t k = 0; k < placed.profile->n_samples; k++) {
				placed.sample = placed.profile->samples[k];
				g_array_append_val(all, placed);
			}
		}
	}
	return all;
}

static GString *pack_half(const Otlp__Dictionary *dictionary, const struct placed_sample *samples,
			  size_t count, bool is_compressed)
{
	g_autoptr(otlp_request_t) half = otlp_request_new();
	g_autofree int32_t *locations = g_new0(int32_t, dictionary->n_locations + 1);
	struct copier copier = { .from = dictionary, .into = half, .locations = locations };

	for (size_t i = 0; i < count && !copier.is_damaged; i++) {
		if (!i || samples[i].resource != samples[i - 1].resource)
			otlp_begin_resource(half, samples[i].resource);
		if (!i || samples[i].profile != samples[i - 1].profile)
			copy_heading(&copier, *samples[i].profile);
		copy_sample(&copier, *samples[i].sample);
	}
	return copier.is_damaged ? NULL : otlp_request_pack(half, is_compressed);
}

static bool split_request(const Otlp__Request *request, bool is_compressed, request_visitor *visit,
			  void *context)
{
	g_autoptr(GArray) all = list_samples(request);
	const struct placed_sample *samples = (const void *)all->data;
	size_t middle = all->len / 2;

	if (!middle || !request->dictionary)
		return false;

	g_autoptr(GString) first = pack_half(request->dictionary, samples, middle, is_compressed);
	g_autoptr(GString) second =
		pack_half(request->dictionary, samples + middle, all->len - middle, is_compressed);

	if (!first || !second)
		return false;
	visit("", first, context);
	visit("", second, context);
	return true;
}

bool otlp_split(const char *query G_GNUC_UNUSED, const void *body, size_t size,
		request_visitor *visit, void *context)
{
	bool is_compressed = is_gzip(body, size);
	g_autoptr(GBytes) bytes =
		is_compressed ? gzip_unpack(body, size) : g_bytes_new_static(body, size);

	if (!bytes)
		return false;

	Otlp__Request *request =
		otlp__request__unpack(NULL, g_bytes_get_size(bytes), g_bytes_get_data(bytes, NULL));
	bool is_split = request && split_request(request, is_compressed, visit, context);

	otlp__request__free_unpacked(request, NULL);
	return is_split;
}
