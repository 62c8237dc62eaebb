#include "user/symbolize/source_mapper.h"

#include <stdatomic.h>

#include "resolve/base/cpu_budget.h"
#include "user/process/file_proxy.h"
#include "user/symbolize/map_loader.h"

#define ORIGIN_KEY "source-map-origin"
#define DEPENDENCY_FOLDER "/node_modules/"
#define MAX_WAIT_TO_END (100 * MILLISECOND)
/* Any number of small scripts can name one large file, so a process has a share of the time. */
#define LOADING_ONE_PART_IN 100
#define LOADING_CREDIT (10 * SECOND * LOADING_ONE_PART_IN)

struct source_mapper {
	map_note_function *note;
	void *context;
	GHashTable *frames;  /* arrays of frame_number, by script */
	GThreadPool *worker; /* NULL until a script names a map */
	struct map_loader *loader;
	GAsyncQueue *finished; /* has one token for each job */
	size_t unfinished;
	_Atomic bool has_ended_profile;
	_Atomic bool is_closing;
};

/* What the worker needs of a process, which may be gone by then. */
struct origin {
	struct script_owner owner;
	struct cpu_budget loading;
};

struct job {
	struct generated_script *script;
	struct origin *origin;
};

static void close_origin(void *origin)
{
	close_fd(&((struct origin *)origin)->owner.root_fd);
}

static void unref_origin(void *origin)
{
	g_atomic_rc_box_release_full(origin, close_origin);
}

static struct origin *origin_of(struct process *process)
{
	struct origin *origin = g_datalist_get_data(&process->attachments, ORIGIN_KEY);

	if (!origin) {
		origin = g_atomic_rc_box_new(struct origin);
		*origin = (struct origin){ .owner.root_fd = target_root_dup(process->root),
					   .owner.uid = process->facts.uid,
					   .owner.started_at =
						   clock_now(CLOCK_REALTIME) - process_age(process),
					   .loading.one_part_in = LOADING_ONE_PART_IN };
		g_datalist_set_data_full(&process->attachments, ORIGIN_KEY, origin, unref_origin);
	}
	return g_atomic_rc_box_acquire(origin);
}

static void load_within_budget(struct map_loader *loader, struct generated_script *script,
			       struct origin *origin)
{
	if (cpu_budget_begin(&origin->loading, LOADING_CREDIT)) {
		map_loader_load(loader, script, &origin->owner);
		cpu_budget_end(&origin->loading);
		return;
	}
	script->problem = g_strdup(
		"some scripts keep their generated names; the source maps of their process took too long to read");
	generated_script_drop_url(script);
}

static void load(void *data, void *context)
{
	struct source_mapper *mapper = context;
	g_autofree struct job *job = data;

	file_proxy_be_patient();
	if (atomic_exchange(&mapper->has_ended_profile, false))
		map_loader_forget(mapper->loader);
	if (!mapper->is_closing)
		load_within_budget(mapper->loader, job->script, job->origin);
	job->script->is_loaded = true;
	generated_script_unref(job->script);
	unref_origin(job->origin);
	g_async_queue_push(mapper->finished, mapper);
}

struct source_mapper *source_mapper_new(map_note_function *note, void *context)
{
	struct source_mapper *mapper = g_new0(struct source_mapper, 1);

	mapper->note = note;
	mapper->context = context;
	mapper->frames = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)generated_script_unref,
					       (GDestroyNotify)g_array_unref);
	mapper->loader = map_loader_new();
	mapper->finished = g_async_queue_new();
	return mapper;
}

static void start_loading(struct source_mapper *mapper, struct process *process,
			  struct generated_script *script)
{
	struct job job = { .script = generated_script_ref(script), .origin = origin_of(process) };

	if (!mapper->worker)
		mapper->worker = g_thread_pool_new(load, mapper, 1, TRUE, NULL);
	script->is_requested = true;
	mapper->unfinished++;
	g_thread_pool_push(mapper->worker, g_memdup2(&job, sizeof(job)), NULL);
}

void source_mapper_request(struct source_mapper *mapper, struct process *process,
			   struct generated_script *script, struct frame_number frame)
{
	GArray *frames = g_hash_table_lookup(mapper->frames, script);

	if (!script->is_requested)
		start_loading(mapper, process, script);
	if (!frames) {
		frames = g_array_new(FALSE, FALSE, sizeof(frame));
		g_hash_table_insert(mapper->frames, generated_script_ref(script), frames);
	}
	g_array_append_val(frames, frame);
}

bool source_mapper_wait(struct source_mapper *mapper, uint64_t max_wait)
{
	uint64_t deadline = clock_now(CLOCK_MONOTONIC) + max_wait;

	for (; mapper->unfinished; mapper->unfinished--) {
		uint64_t left = deadline - MIN(deadline, clock_now(CLOCK_MONOTONIC));

		if (!g_async_queue_timeout_pop(mapper->finished, left / MICROSECOND))
			return false;
	}
	return true;
}

/* Many packages name maps that they do not ship, and their users can do nothing about it. */
static void note_problem(const struct source_mapper *mapper, const struct generated_script *script)
{
	if (!script->lacks_map) {
		mapper->note(mapper->context, "warning", script->problem, script->problem);
		return;
	}

	g_autofree char *text = g_strconcat(
		script->problem, "; jitprof report --source-maps DIR applies maps later", NULL);

	if (!strstr(script->name, DEPENDENCY_FOLDER))
		mapper->note(mapper->context, "hint", "missing source map", text);
}

static void note_script(const struct source_mapper *mapper, const struct generated_script *script,
			const char *problem)
{
	g_autofree char *text =
		g_strdup_printf("%s keeps its generated names; %s", script->name, problem);

	mapper->note(mapper->context, "warning", text, text);
}

static void apply(const struct source_mapper *mapper, const struct generated_script *script,
		  const GArray *frames, struct profile *profile)
{
	struct script_map map = { .map = script->map,
				  .line_offset = script->line_offset,
				  .column_offset = (int64_t)script->column_offset +
						   script->starts_with_bom };

	if (!script->map)
		note_problem(mapper, script);
	else if (script->is_verified || profile_fits_map(profile, frames, &map))
		profile_apply_map(profile, frames, &map);
	else
		note_script(mapper, script, "its source map is stale, and does not fit it");
}

void source_mapper_collect(struct source_mapper *mapper, struct profile *profile)
{
	GHashTableIter iterator;
	struct generated_script *script;
	GArray *frames;

	g_hash_table_iter_init(&iterator, mapper->frames);
	while (g_hash_table_iter_next(&iterator, (void **)&script, (void **)&frames)) {
		if (!script->is_loaded)
			continue;
		apply(mapper, script, frames, profile);
		g_hash_table_iter_remove(&iterator);
	}
}

void source_mapper_finish_profile(struct source_mapper *mapper, struct profile *profile,
				  uint64_t max_wait)
{
	g_autoptr(GList) late = NULL;

	source_mapper_wait(mapper, g_hash_table_size(mapper->frames) ? max_wait : 0);
	source_mapper_collect(mapper, profile);
	late = g_hash_table_get_keys(mapper->frames);
	if (late)
		note_script(mapper, late->data,
			    "its source map had not been read when the profile ended");
	g_hash_table_remove_all(mapper->frames);
	/* The loader is the worker's while that has anything to do. */
	if (mapper->unfinished)
		mapper->has_ended_profile = true;
	else
		map_loader_forget(mapper->loader);
}

void source_mapper_renumber(struct source_mapper *mapper, const uint32_t *locations)
{
	FOR_EACH_VALUE (GArray, frames, mapper->frames) {
		for (guint i = frames->len; i-- > 0;) {
			struct frame_number *frame = &g_array_index(frames, struct frame_number, i);

			if (locations[frame->location])
				frame->location = locations[frame->location] - 1;
			else
				g_array_remove_index_fast(frames, i);
		}
	}
}

void source_mapper_free(struct source_mapper *mapper)
{
	mapper->is_closing = true;
	/* A read cannot be cut short, so its thread keeps the mapper until jitprof exits. */
	if (!source_mapper_wait(mapper, MAX_WAIT_TO_END))
		return;
	if (mapper->worker)
		g_thread_pool_free(mapper->worker, FALSE, TRUE);
	g_hash_table_unref(mapper->frames);
	map_loader_free(mapper->loader);
	g_async_queue_unref(mapper->finished);
	g_free(mapper);
}
