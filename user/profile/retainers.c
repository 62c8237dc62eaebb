#include "user/profile/retainers.h"

#define CUT_PATH_NAME "[more references]"

uint32_t retainers_add_reference(struct profile *profile, struct reference reference)
{
	reference.holder = profile_string(profile, reference.holder);
	reference.field = profile_string(profile, reference.field);
	return intern_table_add(&profile->heap->references, &reference) + 1;
}

/* Gives the length of the path up to and with its last equal step, or 0 if it has none. */
static size_t find_last(const struct reference *path, size_t length, struct reference step)
{
	while (length &&
	       (path[length - 1].holder != step.holder || path[length - 1].field != step.field))
		length--;
	return length;
}

/*
 * Maps, arrays and closures are all alike, so two on a path are no sign of a loop, and what lies
 * between them may be the very field that leaks. So a path is cut back only over steps that it
 * still has afterwards, or over the other links of one class, as in a tree.
 */
static bool is_loop(const struct reference *path, size_t kept, size_t length)
{
	bool is_element = !strcmp(path[kept - 1].field, "[]");

	for (size_t i = kept; i < length; i++) {
		bool is_link = !is_element && path[i].holder == path[kept - 1].holder;

		if (!is_link && !find_last(path, kept, path[i]))
			return false;
	}
	return true;
}

/* Gives the length of the path with the step, which takes it back to an equal one in a loop. */
static size_t extend(struct reference *path, size_t length, struct reference step)
{
	size_t kept = find_last(path, length, step);

	if (kept && is_loop(path, kept, length)) {
		path[kept - 1].is_repeated = true;
		return kept;
	}
	if (length == MAX_PATH_LENGTH) {
		size_t middle = MAX_PATH_LENGTH / 2;

		memmove(path + middle, path + middle + 1, (--length - middle) * sizeof(*path));
		path[middle] = (struct reference){ .holder = CUT_PATH_NAME };
	}
	path[length] = step;
	return length + 1;
}

uint32_t retainers_add_path(struct profile *profile, const struct path_step *steps, size_t count)
{
	struct reference path[MAX_PATH_LENGTH];
	uint32_t last = NO_REFERENCE;
	size_t length = 0;

	for (size_t i = 0; i < count; i++)
		length = extend(
			path, length,
			(struct reference){ .holder = profile_string(profile, steps[i].holder),
					    .field = profile_string(profile, steps[i].field) });
	for (size_t i = 0; i < length; i++) {
		path[i].parent = last;
		last = retainers_add_reference(profile, path[i]);
	}
	return last;
}

void retainers_add(struct profile *profile, struct retainer retainer)
{
	struct intern_table *retainers = &profile->heap->retainers;
	struct retainer key = { .reference = retainer.reference,
				.sample = retainer.sample,
				.class = profile_string(profile, retainer.class) };
	struct retainer *total = intern_table_at(retainers, intern_table_add(retainers, &key));

	total->objects = saturating_add(total->objects, retainer.objects);
	total->bytes = saturating_add(total->bytes, retainer.bytes);
}

void retainers_note_pause(struct profile *profile, uint32_t process, uint64_t nanoseconds)
{
	struct heap_process *owner = heap_process(profile->heap, process);

	owner->has_retainers = true;
	owner->pause = saturating_add(owner->pause, nanoseconds);
}

void retainers_copy(struct profile *into, const struct profile *from, const uint32_t *numbers)
{
	uint32_t count = intern_table_count(&from->heap->references);
	g_autofree uint32_t *references = g_new0(uint32_t, count + 1);

	for (uint32_t i = 1; i <= count; i++) {
		struct reference reference = *heap_reference(from->heap, i);

		reference.parent = references[reference.parent];
		references[i] = retainers_add_reference(into, reference);
	}
	for (uint32_t i = 0; i < intern_table_count(&from->heap->retainers); i++) {
		struct retainer retainer = *heap_retainer(from->heap, i);

		if (retainer.sample != ANY_SAMPLE) {
			if (!numbers[retainer.sample])
				continue;
			retainer.sample = numbers[retainer.sample] - 1;
		}
		retainer.reference = references[retainer.reference];
		retainers_add(into, retainer);
	}
}
