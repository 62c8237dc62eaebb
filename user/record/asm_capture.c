#include "user/record/asm_capture.h"

#include "user/arch/arch.h"
#include "user/arch/disassembly/disassembly.h"
#include "user/process/memory.h"
#include "user/profile/code_versions.h"
#include "user/unwind/code_reader.h"

#define KEPT_VERSIONS 200
#define MAX_HELD_SIZE (128 * MIB)
#define MAX_TARGETS 512

/* Generated code has its version from the moment that it is located. */
static struct code_version *version_of(struct symbolizer *symbolizer, uint32_t number,
				       const struct frame *frame)
{
	const struct location *location = profile_location(symbolizer->profile, number);
	struct native_symbol symbol;

	if (location->version)
		return profile_version(symbolizer->profile, location->version);
	if (frame->source != FRAME_NATIVE || !frame_file(frame)->elf->is_64_bit)
		return NULL;
	native_names_find(frame_file(frame)->names, frame->file_address, &symbol);
	g_free(symbol.name);
	if (!symbol.size)
		symbol = native_names_bounds(frame_file(frame)->names, frame->file_address);
	if (!symbol.start)
		return NULL;
	return profile_set_version(symbolizer->profile, number,
				   (struct code_version){ .start = symbol.start,
							  .size = symbol.size,
							  .module = location->module });
}

static GBytes *read_code(const struct cursor *leaf, const struct frame *frame,
			 const struct code_version *version)
{
	if (frame->source == FRAME_TABLE && frame->code->bytes && !frame->may_change)
		return g_bytes_ref(frame->code->bytes);

	g_autofree void *bytes = g_malloc(version->size);
	bool was_read =
		frame->source == FRAME_NATIVE
			? elf_file_read(frame_file(frame)->elf, version->start, bytes,
					version->size) == version->size
			: process_read(leaf->process, version->start, bytes, version->size) &&
				  code_is_as_sampled(leaf);

	return was_read ? g_bytes_new_take(g_steal_pointer(&bytes), version->size) : NULL;
}

/* `bias` leads from the version's addresses to the process's. */
static GArray *find_targets(struct symbolizer *symbolizer, const struct cursor *leaf,
			    struct code_version version, uint64_t bias)
{
	GArray *targets = g_array_new(FALSE, FALSE, sizeof(struct code_target));
	const uint8_t *bytes = g_bytes_get_data(version.bytes, NULL);

	for (size_t offset = 0; offset < version.size && targets->len < MAX_TARGETS;) {
		struct listed_instruction instruction =
			disassemble(ARCH_PROCESSOR, bytes + offset, version.size - offset,
				    version.start + offset);

		offset += instruction.length;
		if (!instruction.target || instruction.target - version.start < version.size)
			continue;

		struct frame callee = frame_locate(leaf->process, instruction.target + bias,
						   &leaf->snapshot->moment);

		if (callee.source == FRAME_NATIVE || callee.source == FRAME_TABLE)
			g_array_append_val(
				targets,
				((struct code_target){ instruction.target,
						       symbolize_frame(symbolizer, &callee) }));
	}
	g_array_sort(targets, compare_leading_u64);
	return targets;
}

void keep_code_of_leaf(struct symbolizer *symbolizer, const struct cursor *leaf,
		       const struct frame *frame)
{
	if (frame->address != cursor_pc(leaf))
		return;

	uint32_t location = symbolize_frame(symbolizer, frame);
	struct code_version *version = version_of(symbolizer, location, frame);

	if (!version || version->bytes || !version->size || version->size > MAX_KEPT_CODE_SIZE ||
	    symbolizer->kept_code_size + version->size > MAX_HELD_SIZE)
		return;
	version->bytes = read_code(leaf, frame, version);
	if (!version->bytes)
		return;
	version->processor = ARCH_PROCESSOR;
	symbolizer->kept_code_size += version->size;

	/* Naming the targets adds versions, which moves this one. */
	GArray *targets = find_targets(
		symbolizer, leaf, *version,
		frame->address - profile_location(symbolizer->profile, location)->address);

	profile_version(symbolizer->profile,
			profile_location(symbolizer->profile, location)->version)
		->targets = targets;
}

void drop_cold_code(struct profile *profile)
{
	g_autofree uint64_t *weights = profile_self_weights(profile);
	g_autoptr(GArray) hot = profile_hot_versions(profile, weights);

	for (guint i = KEPT_VERSIONS; i < hot->len; i++)
		code_version_clear(profile_version(
			profile, g_array_index(hot, struct version_weight, i).version));
}
