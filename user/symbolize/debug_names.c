#include "user/symbolize/debug_names.h"

#include "resolve/debug/demangle.h"
#include "user/process/file_proxy.h"
#include "user/process/mappings.h"
#include "user/unwind/frame.h"

#define SEND_INTERVAL (500 * MILLISECOND)
#define NO_LOCATION UINT32_MAX
#define MAX_WAIT_TO_END (100 * MILLISECOND)

struct debug_names {
	GThreadPool *worker;
	GPtrArray *unsent; /* waking the worker for each would cost more than the work */
	uint64_t sent_at;
	GAsyncQueue *finished;
	bool asks_debuginfod;
	enum dwarf_use dwarf;
	_Atomic uint64_t profile_number;
	GQueue awaited;	   /* requests for the current profile */
	size_t unfinished; /* for any */
};

struct request {
	struct mapped_file *file;
	uint64_t profile_number;
	uint64_t address;
	uint32_t location; /* or NO_LOCATION if the profile has dropped it */
	GList link;	   /* among the awaited ones */
	bool has_symbol;
	struct native_symbol symbol;
	GArray *frames;
};

static void look_up(void *data, void *context)
{
	struct debug_names *debug_names = context;
	struct request *request = data;

	if (request->profile_number == debug_names->profile_number) {
		if (!request->has_symbol)
			debug_info_find_symbol(request->file->debug_info, request->address,
					       &request->symbol);
		debug_info_find_source(request->file->debug_info, request->address,
				       request->frames);
	}
	g_async_queue_push(debug_names->finished, request);
}

static void look_up_all(void *data, void *debug_names)
{
	g_autoptr(GPtrArray) requests = data;

	file_proxy_be_patient();
	g_ptr_array_foreach(requests, look_up, debug_names);
}

static void send_requests(struct debug_names *debug_names)
{
	if (!debug_names->unsent->len)
		return;
	g_thread_pool_push(debug_names->worker, debug_names->unsent, NULL);
	debug_names->unsent = g_ptr_array_new();
	debug_names->sent_at = clock_now(CLOCK_MONOTONIC);
}

struct debug_names *debug_names_new(bool asks_debuginfod, enum dwarf_use dwarf)
{
	struct debug_names *debug_names = g_new0(struct debug_names, 1);

	debug_names->unsent = g_ptr_array_new();
	debug_names->finished = g_async_queue_new();
	debug_names->asks_debuginfod = asks_debuginfod;
	debug_names->dwarf = dwarf;
	debug_names->worker = g_thread_pool_new(look_up_all, debug_names, 1, TRUE, NULL);
	return debug_names;
}

void debug_names_request(struct debug_names *debug_names, struct process *process,
			 struct mapped_file *file, uint32_t location, uint64_t address,
			 bool has_symbol)
{
	if (has_symbol && !wants_dwarf_of(file->elf, debug_names->dwarf))
		return;

	struct request *request = g_new(struct request, 1);

	process_prepare_debug_info(process, file, debug_names->asks_debuginfod, debug_names->dwarf);
	*request = (struct request){
		.file = mapped_file_ref(file),
		.profile_number = debug_names->profile_number,
		.address = address,
		.location = location,
		.link.data = request,
		.has_symbol = has_symbol,
		.frames = g_array_new(FALSE, FALSE, sizeof(struct source_frame)),
	};
	g_queue_push_tail_link(&debug_names->awaited, &request->link);
	debug_names->unfinished++;
	g_ptr_array_add(debug_names->unsent, request);
}

static void apply(const struct request *request, struct profile *profile)
{
	guint count = MAX(request->frames->len, 1);
	g_autofree struct source_line *lines = g_new(struct source_line, count);
	struct function own = *profile_outer_function(profile, request->location);

	for (guint i = 0; i < count; i++) {
		struct source_frame frame = { 0 };

		if (request->frames->len)
			frame = g_array_index(request->frames, struct source_frame, i);

		bool is_outermost = i + 1 == count;
		/* A symbol has the whole name, where DWARF may have only its last part. */
		const char *symbol =
			is_outermost && request->symbol.name ? request->symbol.name : frame.symbol;
		g_autofree char *name = demangle_symbol(symbol ? symbol : INLINED_NAME);
		struct function function = { name, symbol, frame.file, frame.start_line };

		if (is_outermost && (request->has_symbol || !symbol)) {
			function.name = own.name;
			function.raw_name = own.raw_name;
		}
		lines[i] =
			(struct source_line){ .function = profile_add_function(profile, function),
					      .line = frame.line };
	}
	profile_set_lines(profile, request->location, lines, count);
}

static void complete(struct debug_names *debug_names, struct request *request,
		     struct profile *profile)
{
	if (request->profile_number == debug_names->profile_number) {
		g_queue_unlink(&debug_names->awaited, &request->link);
		if (request->location != NO_LOCATION &&
		    (request->frames->len || request->symbol.name))
			apply(request, profile);
	}
	debug_names->unfinished--;
	mapped_file_unref(request->file);
	g_array_unref(request->frames);
	g_free(request->symbol.name);
	g_free(request);
}

void debug_names_collect(struct debug_names *debug_names, struct profile *profile)
{
	if (clock_now(CLOCK_MONOTONIC) - debug_names->sent_at >= SEND_INTERVAL)
		send_requests(debug_names);
	for (struct request *request; (request = g_async_queue_try_pop(debug_names->finished));)
		complete(debug_names, request, profile);
}

void debug_names_renumber(struct debug_names *debug_names, const uint32_t *locations)
{
	for (GList *link = debug_names->awaited.head; link; link = link->next) {
		struct request *request = link->data;

		if (request->location != NO_LOCATION)
			request->location = locations[request->location] - 1;
	}
}

static void collect_one(struct debug_names *debug_names, struct profile *profile, uint64_t deadline)
{
	uint64_t left = deadline - MIN(deadline, clock_now(CLOCK_MONOTONIC));
	struct request *request =
		g_async_queue_timeout_pop(debug_names->finished, left / MICROSECOND);

	if (request)
		complete(debug_names, request, profile);
}

bool debug_names_wait(struct debug_names *debug_names, struct profile *profile, uint64_t max_wait)
{
	uint64_t deadline = clock_now(CLOCK_MONOTONIC) + max_wait;

	send_requests(debug_names);
	while (debug_names->awaited.length && clock_now(CLOCK_MONOTONIC) < deadline)
		collect_one(debug_names, profile, deadline);
	return !debug_names->awaited.length;
}

void debug_names_finish_profile(struct debug_names *debug_names, struct profile *profile,
				uint64_t max_wait)
{
	debug_names_wait(debug_names, profile, max_wait);
	debug_names_collect(debug_names, profile);
	debug_names->profile_number++;
	g_queue_init(&debug_names->awaited);
}

void debug_names_free(struct debug_names *debug_names)
{
	uint64_t deadline = clock_now(CLOCK_MONOTONIC) + MAX_WAIT_TO_END;

	while (debug_names->unfinished && clock_now(CLOCK_MONOTONIC) < deadline)
		collect_one(debug_names, NULL, deadline);
	/* A download cannot be cut short, so its thread keeps the debug_names until jitprof exits.
	 */
	if (debug_names->unfinished)
		return;
	g_thread_pool_free(debug_names->worker, FALSE, TRUE);
	g_ptr_array_unref(debug_names->unsent);
	g_async_queue_unref(debug_names->finished);
	g_free(debug_names);
}
