#include "user/runtime/dotnet/layout.h"

#include <json.h>

#include "resolve/elf/symbols_by_name.h"

#define VERSION_PREFIX "@(#)Version "
#define MAX_DATA_SIZE (16 * MIB)
#define DESCRIPTOR_MAGIC "DNCCDAC"
#define MAX_DESCRIPTOR_SIZE (256 * KIB)

struct descriptor {
	char magic[8];
	uint32_t flags;
	uint32_t size;
	uint64_t text;
};

static const struct clr_layout layouts[] = {
	{
		.major = 8,
		.module_image = { 272, 8, 120, 8 },
		.module_path = { 272, 8, 16 },
		.module_allocator = 248,
		.module_ready_to_run = 1152,
		.allocator_references = 2120,
		.entry_point_map = 432,
		.dynamic_method_name = 24,
		.patchpoint_size = 32,
		.patchpoint_local_count = 8,
	},
	{
		.major = 9,
		.module_image = { 288 },
		.module_path = { 272 },
		.module_allocator = 248,
		.module_ready_to_run = 984,
		.allocator_references = 2440,
		.entry_point_map = 432,
		.dynamic_method_name = 32,
		.patchpoint_size = 32,
		.patchpoint_local_count = 8,
		.has_module_in_type = true,
		.has_code_data = true,
	},
	{
		.major = 10,
		.module_image = { 224 },
		.module_path = { 200 },
		.module_allocator = 176,
		.module_ready_to_run = 704,
		.allocator_references = 1840,
		.entry_point_map = 360,
		.dynamic_method_name = 32,
		.patchpoint_size = 40,
		.patchpoint_local_count = 16,
		.has_module_in_type = true,
		.has_code_data = true,
		.has_packed_bounds = true,
	},
};

static const char *const symbol_names[] = { "g_dacTable", "DotNetRuntimeContractDescriptor", NULL };

static void note_symbol(const char *name, const GElf_Sym *symbol, void *context)
{
	struct clr_build *build = context;

	if (!strcmp(name, symbol_names[0]))
		build->dac_table = symbol->st_value;
	else if (!strcmp(name, symbol_names[1]))
		build->descriptor = symbol->st_value;
}

struct clr_build clr_examine(const struct elf_file *file)
{
	const GElf_Shdr *section = elf_file_section(file, ".data");
	g_autofree char *data = section && section->sh_size <= MAX_DATA_SIZE
					? elf_file_read_section(file, section)
					: NULL;
	char *version =
		data ? memmem(data, section->sh_size, VERSION_PREFIX, strlen(VERSION_PREFIX))
		     : NULL;
	struct clr_build build = { 0 };

	elf_symbols_visit(file, SHT_DYNSYM, DATA_SYMBOLS, symbol_names, note_symbol, &build);
	if (!version)
		return build;
	build.major =
		(unsigned int)g_ascii_strtoull(version + strlen(VERSION_PREFIX), &version, 10);
	if (*version)
		build.minor = (unsigned int)g_ascii_strtoull(version + 1, NULL, 10);
	return build;
}

const struct clr_layout *clr_layout_of(const struct clr_build *build)
{
	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
		if (layouts[i].major == build->major && !build->minor)
			return &layouts[i];
	}
	return NULL;
}

static void take_offset(json_object *root, const char *pointer, uint32_t *offset)
{
	json_object *value;

	if (!json_pointer_get(root, pointer, &value) && json_object_is_type(value, json_type_int))
		*offset = (uint32_t)json_object_get_int(value);
}

void clr_layout_take_descriptor(struct clr_layout *layout, struct process *process,
				uint64_t address)
{
	struct descriptor descriptor;

	if (!process_read(process, address, &descriptor, sizeof(descriptor)) ||
	    memcmp(descriptor.magic, DESCRIPTOR_MAGIC, sizeof(descriptor.magic)) != 0 ||
	    descriptor.size > MAX_DESCRIPTOR_SIZE)
		return;

	g_autofree char *text = g_malloc0(descriptor.size + 1);
	json_object *root = process_read(process, descriptor.text, text, descriptor.size)
				    ? json_tokener_parse(text)
				    : NULL;

	if (!root)
		return;
	take_offset(root, "/types/Module/Base", layout->module_image);
	take_offset(root, "/types/Module/Path", layout->module_path);
	take_offset(root, "/types/Module/LoaderAllocator", &layout->module_allocator);
	take_offset(root, "/types/Module/ReadyToRunInfo", &layout->module_ready_to_run);
	take_offset(root, "/types/LoaderAllocator/ReferenceCount", &layout->allocator_references);
	take_offset(root, "/types/ReadyToRunInfo/EntryPointToMethodDescMap",
		    &layout->entry_point_map);
	take_offset(root, "/types/DynamicMethodDesc/MethodName", &layout->dynamic_method_name);
	json_object_put(root);
}
