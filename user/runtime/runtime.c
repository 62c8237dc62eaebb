#include "user/runtime/runtime.h"

#include <unistd.h>

#define CHUNK_SIZE (256 * KIB)
/* No runtime's executable is this large. */
#define MAX_SEARCHED_SIZE (512 * MIB)

static G_DEFINE_QUARK(file_runtime, file_runtime);

const struct file_runtime *file_runtime_get(struct mapped_file *file)
{
	return g_datalist_id_get_data(&file->attachments, file_runtime_quark());
}

static void free_file_runtime(void *found)
{
	g_free(((struct file_runtime *)found)->loaded);
	g_free(found);
}

void file_runtime_set(struct mapped_file *file, const struct runtime *runtime)
{
	struct file_runtime found = { .file_id = file->id, .runtime = runtime };

	if (runtime && runtime->load)
		found.loaded = runtime->load(file);
	file->precedes_generated_code = runtime;
	g_datalist_id_set_data_full(&file->attachments, file_runtime_quark(),
				    g_memdup2(&found, sizeof(found)), free_file_runtime);
}

bool frame_is_in_runtime(const struct frame *frame, const struct runtime *runtime)
{
	const struct file_runtime *found =
		frame_file(frame) ? file_runtime_get(frame_file(frame)) : NULL;

	return found && found->runtime == runtime;
}

void mark_missing_callers(struct unwinder *unwinder, struct frame *frame)
{
	unwinder_add_frame(unwinder, frame);
	frame->source = FRAME_GAP;
	frame->code = NULL;
	frame->may_change = false;
}

bool command_mentions(char *const *command, const char *text)
{
	while (*command && !strstr(*command, text))
		command++;
	return *command;
}

bool file_contains(int path_fd, const char *text)
{
	autoclose int fd = open_pinned_file(path_fd);
	size_t length = strlen(text);
	g_autofree char *chunk = g_malloc(CHUNK_SIZE + length);

	for (uint64_t offset = 0; offset < MAX_SEARCHED_SIZE; offset += CHUNK_SIZE) {
		ssize_t size = pread(fd, chunk, CHUNK_SIZE + length, (off_t)offset);

		if (size <= 0)
			return false;
		if (memmem(chunk, (size_t)size, text, length))
			return true;
	}
	return false;
}
