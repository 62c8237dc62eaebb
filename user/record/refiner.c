#include "user/record/refiner.h"

#include "resolve/demangle.h"
#include "user/process/file_proxy.h"
#include "user/process/mappings.h"
#include "user/unwind/frame.h"

#define SEND_INTERVAL (500 * MILLISECOND)
#define MAX_WAIT_TO_END (100 * MILLISECOND)

struct refiner {
	GThreadPool *worker;
	GPtrArray *unsent; /* waking the worker for each would cost more than the work */
	uint64_t sent_at;
	GAsyncQueue *finished;
	bool asks_debuginfod;
	enum dwarf_use dwarf;
	_Atomic uint64_t profile_number;
	size_t awaited;	   /* requests for the current profile */
	size_t unfinished; /* for any */
};

struct request {
	struct mapped_file *file;
	uint64_t profile_number;
	uint64_t address;
	uint32_t location;
	bool has_symbol;
	struct native_symbol symbol;
	GArray *frames;
};

static void look_up(void *data, void *context)
{
	struct refiner *refiner = context;
	struct request *request = data;

	if (request->profile_number == refiner->profile_number) {
		if (!request->has_symbol)
			debug_info_find_symbol(request->file->debug_info, request->address,
					       &request->symbol);
		debug_info_find_source(request->file->debug_info, request->address,
				       request->frames);
	}
	g_async_queue_push(refiner->finished, request);
}

static void look_up_all(void *data, void *refiner)
{
	g_autoptr(GPtrArray) requests = data;

	file_proxy_be_patient();
	g_ptr_array_foreach(requests, look_up, refiner);
}

static void send_requests(struct refiner *refiner)
{
	if (!refiner->unsent->len)
		return;
	g_thread_pool_push(refiner->worker, refiner->unsent, NULL);
	refiner->unsent = g_ptr_array_new();
	refiner->sent_at = clock_now(CLOCK_MONOTONIC);
}

struct refiner *refiner_new(bool asks_debuginfod, enum dwarf_use dwarf)
{
	struct refiner *refiner = g_new0(struct refiner, 1);

	refiner->unsent = g_ptr_array_new();
	refiner->finished = g_async_queue_new();
	refiner->asks_debuginfod = asks_debuginfod;
	refiner->dwarf = dwarf;
	refiner->worker = g_thread_pool_new(look_up_all, refiner, 1, TRUE, NULL);
	return refiner;
}

void refiner_request(struct refiner *refiner, struct process *process, struct mapped_file *file,
		     uint32_t location, uint64_t address, bool has_symbol)
{
	if (has_symbol && !wants_dwarf_of(file->elf, refiner->dwarf))
		return;

	struct request *request = g_new(struct request, 1);

	process_prepare_debug_info(process, file, refiner->asks_debuginfod, refiner->dwarf);
	*request = (struct request){
		.file = mapped_file_ref(file),
		.profile_number = refiner->profile_number,
		.address = address,
		.location = location,
		.has_symbol = has_symbol,
		.frames = g_array_new(FALSE, FALSE, sizeof(struct source_frame)),
	};
	refiner->awaited++;
	refiner->unfinished++;
	g_ptr_array_add(refiner->unsent, request);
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
			(struct source_line){ profile_add_function(profile, function), frame.line };
	}
	profile_set_lines(profile, request->location, lines, count);
}

static void complete(struct refiner *refiner, struct request *request, struct profile *profile)
{
	if (request->profile_number == refiner->profile_number) {
		refiner->awaited--;
		if (request->frames->len || request->symbol.name)
			apply(request, profile);
	}
	refiner->unfinished--;
	mapped_file_unref(request->file);
	g_array_unref(request->frames);
	g_free(request->symbol.name);
	g_free(request);
}

void refiner_collect(struct refiner *refiner, struct profile *profile)
{
	if (clock_now(CLOCK_MONOTONIC) - refiner->sent_at >= SEND_INTERVAL)
		send_requests(refiner);
	for (struct request *request; (request = g_async_queue_try_pop(refiner->finished));)
		complete(refiner, request, profile);
}

static void collect_one(struct refiner *refiner, struct profile *profile, uint64_t deadline)
{
	uint64_t left = deadline - MIN(deadline, clock_now(CLOCK_MONOTONIC));
	struct request *request = g_async_queue_timeout_pop(refiner->finished, left / MICROSECOND);

	if (request)
		complete(refiner, request, profile);
}

bool refiner_wait(struct refiner *refiner, struct profile *profile, uint64_t max_wait)
{
	uint64_t deadline = clock_now(CLOCK_MONOTONIC) + max_wait;

	send_requests(refiner);
	while (refiner->awaited && clock_now(CLOCK_MONOTONIC) < deadline)
		collect_one(refiner, profile, deadline);
	return !refiner->awaited;
}

void refiner_finish_profile(struct refiner *refiner, struct profile *profile, uint64_t max_wait)
{
	refiner_wait(refiner, profile, max_wait);
	refiner_collect(refiner, profile);
	refiner->profile_number++;
	refiner->awaited = 0;
}

void refiner_free(struct refiner *refiner)
{
	uint64_t deadline = clock_now(CLOCK_MONOTONIC) + MAX_WAIT_TO_END;

	while (refiner->unfinished && clock_now(CLOCK_MONOTONIC) < deadline)
		collect_one(refiner, NULL, deadline);
	/* A download cannot be cut short, so its thread keeps the refiner until jitprof exits. */
	if (refiner->unfinished)
		return;
	g_thread_pool_free(refiner->worker, FALSE, TRUE);
	g_ptr_array_unref(refiner->unsent);
	g_async_queue_unref(refiner->finished);
	g_free(refiner);
}
