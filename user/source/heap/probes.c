#include "user/source/heap/probes.h"

#include "resolve/elf/symbols_by_name.h"
#include "user/capture/host_checks.h"

struct search {
	const char *name;
	GElf_Sym symbol;
};

static GQuark polling_function_quark(void)
{
	return g_quark_from_static_string("polling function");
}

/* A compiler names the cold part of a function after it. */
static void note_function(const char *name, const GElf_Sym *symbol, void *context)
{
	struct search *search = context;

	if (!strcmp(name, search->name) && GELF_ST_TYPE(symbol->st_info) == STT_FUNC)
		search->symbol = *symbol;
}

static GElf_Sym find_function(const struct elf_file *file, const char *name)
{
	struct search search = { .name = name };

	elf_symbols_visit(
		file, elf_file_section_of_type(file, SHT_SYMTAB) ? SHT_SYMTAB : SHT_DYNSYM,
		CODE_SYMBOLS, (const char *const[]){ name, NULL }, note_function, &search);
	return search.symbol;
}

static uint64_t offset_of(const struct elf_file *file, const char *function)
{
	uint64_t address = find_function(file, function).st_value;
	uint64_t offset = elf_file_rest_of_segment(file, address).sh_offset;
	const struct elf_segment *segment = elf_file_segment_at_offset(file, offset);

	return address && segment && segment->executable ? offset : 0;
}

static void note_polling_function(struct mapped_file *file, const char *name)
{
	if (g_datalist_id_get_data(&file->attachments, polling_function_quark()))
		return;

	GElf_Sym symbol = find_function(file->elf, name);

	g_datalist_id_set_data_full(&file->attachments, polling_function_quark(),
				    g_memdup2(&symbol, sizeof(symbol)), g_free);
}

bool is_allocation_of_a_poll(const GArray *frames)
{
	for (guint i = 0; i < frames->len; i++) {
		const struct frame *frame = &g_array_index(frames, struct frame, i);

		if (frame->source != FRAME_NATIVE)
			return false;

		const GElf_Sym *polling = g_datalist_id_get_data(&frame_file(frame)->attachments,
								 polling_function_quark());

		if (polling && frame->file_address - polling->st_value < polling->st_size)
			return true;
	}
	return false;
}

static bool is_in_engine(const struct frame *frame)
{
	struct native_symbol symbol = { 0 };

	if (frame->source == FRAME_NATIVE)
		native_names_find(frame_file(frame)->names, frame->file_address, &symbol);

	g_autofree char *name = symbol.name;

	return name && (g_str_has_prefix(name, "_ZN2v8") || g_str_has_prefix(name, "_ZNK2v8"));
}

void drop_allocator_frames(GArray *frames)
{
	guint count = 0;

	while (count + 1 < frames->len && is_in_engine(&g_array_index(frames, struct frame, count)))
		count++;
	g_array_remove_range(frames, 0, count);
}

struct uprobe *probe_sampling_function(struct recorder *recorder, struct target *target,
				       const struct runtime_instance *instance, GError **error)
{
	const struct elf_file *file = instance->file->elf;
	uint64_t offset = offset_of(file, instance->runtime->heap_tracker->sampling_function);

	if (!offset) {
		fail(error,
		     "%s lacks the symbol of its heap sampler; use a build that is not stripped",
		     mapped_file_short_name(instance->file));
		return NULL;
	}
	if (!has_capability(CAP_SYS_ADMIN)) {
		fail(error, "a uprobe takes CAP_SYS_ADMIN; run with sudo");
		return NULL;
	}
	note_polling_function(instance->file, instance->runtime->heap_tracker->polling_function);
	/* BPF must know the runtime's layout before the first hit, also in a process that is idle.
	 */
	if (!target->is_configured)
		target_detect(target, recorder->capture);
	return capture_attach_uprobe(recorder->capture, target->process->pid, file->fd, offset, 0,
				     error);
}

bool read_user_signal(const struct heap_request *request, struct signal_action *action)
{
	const struct recorder *recorder = request->context;
	struct thread_iterator *iterator = capture_iterate_signal_actions(recorder->capture);
	g_autoptr(GByteArray) output = g_byte_array_new();
	uint32_t visited;

	thread_iterator_start(iterator);
	while (!thread_iterator_is_done(iterator))
		thread_iterator_run(iterator, &visited, output);
	thread_iterator_close(iterator);
	for (size_t at = 0; at + sizeof(*action) <= output->len; at += sizeof(*action)) {
		memcpy(action, output->data + at, sizeof(*action));
		if (action->pid == request->process->pid)
			return true;
	}
	return false;
}
