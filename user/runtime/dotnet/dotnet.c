/* .NET, whose methods are named and unwound from the structures in its memory. */
#include "user/runtime/dotnet/code.h"
#include "user/runtime/dotnet/diagnostics.h"
#include "user/runtime/dotnet/stepper.h"
#include "user/runtime/runtime.h"

#define MAX_CACHED_SIZE (128 * MIB)

static void *load(struct mapped_file *file)
{
	struct clr_build build = clr_examine(file->elf);

	return g_memdup2(&build, sizeof(build));
}

static void create_caches(struct clr *clr)
{
	clr->cached_size = 0;
	clr->modules = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)module_free);
	clr->codes = g_ptr_array_new_with_free_func((GDestroyNotify)code_free);
	clr->lasting_codes = g_tree_new(compare_leading_u64);
	clr->leases = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	clr->sites = g_ptr_array_new_with_free_func((GDestroyNotify)code_site_free);
	clr->site_at = g_hash_table_new(NULL, NULL);
}

static void free_caches(struct clr *clr)
{
	g_hash_table_unref(clr->modules);
	g_ptr_array_unref(clr->codes);
	g_tree_unref(clr->lasting_codes);
	g_hash_table_unref(clr->leases);
	g_ptr_array_unref(clr->sites);
	g_hash_table_unref(clr->site_at);
}

static void *attach(struct process *process, const struct mapping *mapping, const void *loaded)
{
	const struct clr_build *build = loaded;
	const struct clr_layout *layout = clr_layout_of(build);
	struct clr *clr = g_new(struct clr, 1);

	*clr = (struct clr){
		.process = process,
		.build = *build,
		.bias = mapping_load_bias(mapping),
		.program = g_strdup(mapping->path),
		.pdbs = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)portable_pdb_free),
	};
	if (layout)
		clr->layout = *layout;
	else if (build->major)
		clr->refusal =
			g_strdup_printf("this .NET %u.%u is a version that jitprof does not know",
					build->major, build->minor);
	else
		clr->refusal = g_strdup("this .NET does not tell its version");
	create_caches(clr);
	return clr;
}

static void detach(void *state)
{
	struct clr *clr = state;

	free_caches(clr);
	g_hash_table_unref(clr->pdbs);
	g_free(clr->program);
	g_free(clr->refusal);
	g_free(clr);
}

static void forget(void *state)
{
	free_caches(state);
	create_caches(state);
}

/* The runtime fills in its table as it starts. The first slot leads to the map of all code. */
static bool prepare(struct clr *clr)
{
	if (clr->range_map || clr->refusal)
		return clr->range_map;
	if (!process_read(clr->process, clr->bias + clr->build.dac_table, &clr->range_map,
			  sizeof(clr->range_map)))
		return false;
	if (clr->range_map && clr->build.descriptor)
		clr_layout_take_descriptor(&clr->layout, clr->process,
					   clr->bias + clr->build.descriptor);
	return true;
}

static void begin_sample(void *state, const struct snapshot *snapshot)
{
	struct clr *clr = state;

	prepare(clr);
	clr->sample_time = snapshot->moment.time;
	clr->callee = NULL;
	if (clr->cached_size > MAX_CACHED_SIZE)
		forget(clr);
}

static const char *why_unreadable(void *state)
{
	struct clr *clr = state;

	if (prepare(clr))
		return NULL;
	return clr->refusal ? clr->refusal
			    : "the memory of .NET could not be read, which takes CAP_SYS_PTRACE";
}

const struct runtime dotnet_runtime = {
	.name = "dotnet",
	.marker = "g_dacTable",
	.naming_switch = "start .NET with DOTNET_PerfMapEnabled=1 DOTNET_PerfMapStubGranularity=2",
	.unnamed_frame_hint =
		"their methods were freed too soon to be named for certain, or are in an assembly that Reflection.Emit made; to name them, start .NET with DOTNET_PerfMapEnabled=1 DOTNET_PerfMapStubGranularity=2",
	.environment = { .directory_variable = "DOTNET_PerfMapJitDumpPath" },
	.ask_for_table = clr_ask_for_table,
	.load = load,
	.attach = attach,
	.detach = detach,
	.forget = forget,
	.begin_sample = begin_sample,
	.step = clr_step,
	.why_unreadable = why_unreadable,
};
