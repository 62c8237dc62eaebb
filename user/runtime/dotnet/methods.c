#include "user/runtime/dotnet/methods.h"

#include "resolve/dotnet/member_names.h"
#include "user/arch/arch.h"

#define TOKEN_BITS 12
#define TOKEN_MASK 0xfff
#define METHOD_IS_TIERED 0x8000
#define METHOD_KIND_MASK 7
#define METHOD_INSTANTIATED 5
#define METHOD_DYNAMIC 7
#define METHOD_CODE_DATA 8
#define VERSIONS_FIRST 16
#define MAX_VERSIONS 256

#define TYPE_HAS_ELEMENTS 0x80000000
#define TYPE_GENERICS_MASK 0x30
#define TYPE_IS_DESCRIPTOR 2
#define CANONICAL_TAG_MASK UINT64_C(3)
#define TYPE_SLOTS_MASK 0xf
#define TYPE_HAS_MODULE_SLOT 0x10
#define TYPE_FIXED_SLOTS 2
#define VIRTUALS_PER_CHUNK 8
#define MAX_TYPE_DEPTH 8
#define MAX_TYPE_ARGUMENTS 64
#define MAX_NAME_SIZE (4 * KIB)

struct method_desc {
	uint16_t token_and_flags;
	uint8_t chunk_index;
	uint8_t unused;
	uint16_t slot;
	uint16_t flags;
};

struct method_chunk {
	uint64_t type;
	uint64_t next;
	uint16_t counts;
	uint16_t token_range;
};

struct method_table {
	uint32_t flags;
	uint32_t base_size;
	uint32_t token_and_flags;
	uint16_t virtual_count;
	uint16_t interface_count;
	uint64_t parent;
	uint64_t module;
	uint64_t auxiliary;
	uint64_t canonical;
	uint64_t slots[TYPE_FIXED_SLOTS]; /* a generic type has its dictionaries in the first */
};

struct dictionary_counts {
	uint16_t dictionaries;
	uint16_t arguments;
};

struct code_version {
	uint64_t code;
	uint64_t method;
	uint64_t il_version;
	uint64_t next;
	uint32_t id;
	uint32_t tier;
};

/* These are in the order of the runtime's OptimizationTier. */
static const char *const tier_names[] = { "tier0", "tier1",	   "tier1",
					  "tier1", "instrumented", "instrumented" };

static bool read_type(const struct clr *clr, uint64_t address, struct method_table *type)
{
	return !(address & TYPE_IS_DESCRIPTOR) &&
	       process_read(clr->process, address, type, sizeof(*type));
}

static bool is_generic(const struct method_table *type)
{
	return !(type->flags & TYPE_HAS_ELEMENTS) && type->flags & TYPE_GENERICS_MASK;
}

/* In 8, the optional slots are given out in order, and all but two come after the virtuals. */
static uint64_t module_in_slot(const struct clr *clr, uint64_t address, struct method_table type)
{
	if (type.canonical & CANONICAL_TAG_MASK) {
		address = type.canonical & ~CANONICAL_TAG_MASK;
		if (!read_type(clr, address, &type))
			return 0;
	}
	if (!(type.token_and_flags & TYPE_HAS_MODULE_SLOT))
		return type.module;

	uint64_t slot = (uint64_t)__builtin_popcount(type.token_and_flags & TYPE_SLOTS_MASK);
	uint64_t chunks = (type.virtual_count + VIRTUALS_PER_CHUNK - 1U) / VIRTUALS_PER_CHUNK;

	if (slot < TYPE_FIXED_SLOTS)
		return type.slots[slot];
	return clr_load(clr, address,
			sizeof(type) + (chunks + slot - TYPE_FIXED_SLOTS) * WORD_SIZE);
}

static struct clr_module *module_of(struct clr *clr, uint64_t address,
				    const struct method_table *type)
{
	return module_find(clr, clr->layout.has_module_in_type
					? type->module
					: module_in_slot(clr, address, *type));
}

static char *definition_name(const struct clr *clr, const struct clr_module *module,
			     const struct method_table *type)
{
	bool is_wide = clr->layout.has_module_in_type;
	uint32_t row = type->token_and_flags >> (is_wide ? 8 : 16);

	return module && (is_wide || row != UINT16_MAX)
		       ? metadata_type_name(&module->image.metadata, row)
		       : NULL;
}

/*
 * Returns the names of a type's arguments, or NULL, with which its name is less exact but true.
 * Code is shared among reference types, so each argument is a value type or System.__Canon.
 */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as MAX_TYPE_DEPTH */
static GStrv read_arguments(struct clr *clr, const struct method_table *type, int depth)
{
	struct dictionary_counts counts;

	if (!is_generic(type) || depth > MAX_TYPE_DEPTH ||
	    !process_read(clr->process, type->slots[0] - sizeof(counts), &counts, sizeof(counts)) ||
	    counts.arguments > MAX_TYPE_ARGUMENTS)
		return NULL;

	uint64_t dictionary = clr_load(clr, type->slots[0], (counts.dictionaries - 1U) * WORD_SIZE);
	g_auto(GStrv) names = g_new0(char *, counts.arguments + 1U);
	size_t size = 0;

	for (size_t i = 0; i < counts.arguments; i++) {
		uint64_t address = clr_load(clr, dictionary, i * WORD_SIZE);
		struct method_table argument;

		if (!read_type(clr, address, &argument))
			return NULL;

		g_autofree char *name =
			definition_name(clr, module_of(clr, address, &argument), &argument);

		if (!name)
			return NULL;

		g_auto(GStrv) inner = read_arguments(clr, &argument, depth + 1);

		names[i] = instantiated_name(name, inner);
		size += strlen(names[i]);
		if (size > MAX_NAME_SIZE)
			return NULL;
	}
	return g_steal_pointer(&names);
}

bool method_read(struct clr *clr, uint64_t address, struct clr_method *method)
{
	struct method_desc desc;
	struct method_chunk chunk;
	struct method_table type;

	*method = (struct clr_method){ .address = address };
	if (!process_read(clr->process, address, &desc, sizeof(desc)))
		return false;
	if ((desc.flags & METHOD_KIND_MASK) == METHOD_DYNAMIC)
		return true;
	if (!process_read(clr->process, address - desc.chunk_index * WORD_SIZE - sizeof(chunk),
			  &chunk, sizeof(chunk)) ||
	    !read_type(clr, chunk.type, &type))
		return false;
	method->type = chunk.type;
	method->module = module_of(clr, chunk.type, &type);
	method->row = (uint32_t)(chunk.token_range & TOKEN_MASK) << TOKEN_BITS |
		      (desc.token_and_flags & TOKEN_MASK);
	method->is_generic =
		is_generic(&type) || (desc.flags & METHOD_KIND_MASK) == METHOD_INSTANTIATED;
	method->is_tiered = desc.token_and_flags & METHOD_IS_TIERED;
	return method->module;
}

static bool read_memory(void *process, uint64_t address, void *buffer, size_t size)
{
	size_t read = process_read_some(process, address, buffer, size);

	/* A name may end just before memory that is not mapped. */
	return read == size || memchr(buffer, '\0', read);
}

static char *dynamic_name(const struct clr *clr, uint64_t method)
{
	g_autofree char *name = byte_source_string(
		&(struct byte_source){ .read = read_memory, .context = clr->process },
		(struct extent){ .offset = clr_load(clr, method, clr->layout.dynamic_method_name),
				 .size = MAX_NAME_SIZE });

	return name ? g_strconcat("dynamicClass::", name, NULL) : NULL;
}

struct method_names method_read_names(struct clr *clr, const struct clr_method *method)
{
	struct method_table type;

	if (!method->module)
		return (struct method_names){ .shown = dynamic_name(clr, method->address) };
	if (!read_type(clr, method->type, &type))
		return (struct method_names){ 0 };

	g_autofree char *definition = definition_name(clr, method->module, &type);
	g_autofree char *name = metadata_method_name(&method->module->image.metadata, method->row);

	if (!definition || !name)
		return (struct method_names){ 0 };

	g_auto(GStrv) arguments = read_arguments(clr, &type, 0);
	g_autofree char *owner = instantiated_name(definition, arguments);
	char *own = g_strconcat(owner, "::", name, NULL);
	char *written = state_machine_source_name(definition, arguments, name);

	return written ? (struct method_names){ .shown = written, .raw = own }
		       : (struct method_names){ .shown = own };
}

void method_names_clear(struct method_names *names)
{
	g_clear_pointer(&names->shown, g_free);
	g_clear_pointer(&names->raw, g_free);
}

const struct tier *method_tier(const struct clr *clr, const struct clr_method *method,
			       uint64_t start, bool may_be_unoptimised)
{
	if (!clr->layout.has_code_data || !method->is_tiered)
		return tier_find("dotnet", "compiled");

	uint64_t next =
		clr_load(clr, clr_load(clr, clr_load(clr, method->address, METHOD_CODE_DATA), 0),
			 VERSIONS_FIRST);
	struct code_version version;

	for (int i = 0; next && i < MAX_VERSIONS &&
			process_read(clr->process, next, &version, sizeof(version));
	     i++) {
		if (version.code == start && version.tier < G_N_ELEMENTS(tier_names))
			return tier_find("dotnet", tier_names[version.tier]);
		next = version.next;
	}
	/* A method's first version is not listed. It is of tier 0 unless the compiler chose
	 * otherwise. */
	return tier_find("dotnet", !next && may_be_unoptimised ? "tier0" : "compiled");
}
