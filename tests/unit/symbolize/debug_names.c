/* Debug files that do not open until the test lets them. This program stands in for each. */
#include "user/symbolize/debug_names.h"

#include <fcntl.h>
#include <semaphore.h>

#include "tests/unit/profile/profiles.h"

#define SHORT_WAIT (10 * MILLISECOND)
#define ENDLESS_WAIT (3600 * SECOND)
#define UNREFINED "unrefined"

static sem_t is_opening;
static sem_t may_open;

static int open_own_program(void)
{
	return open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
}

static int open_slowly(int root_fd G_GNUC_UNUSED, const char *path G_GNUC_UNUSED)
{
	sem_post(&is_opening);
	sem_wait(&may_open);
	sem_post(&may_open);
	return open_own_program();
}

static struct mapped_file *stripped_file_new(void)
{
	struct debug_search search = { "/stripped", -1, open_slowly, false, DWARF_OF_NONE };
	struct mapped_file *file = g_new0(struct mapped_file, 1);

	file->references = 1;
	file->elf = elf_file_open(open_own_program());
	g_array_set_size(file->elf->sections, 0);
	file->debug_info = debug_info_new(file->elf, &search);
	return file;
}

static uint32_t request_entry(struct debug_names *debug_names, struct profile *profile,
			      struct mapped_file *file)
{
	uint32_t location = profile_add_marker(profile, UNREFINED);

	debug_names_request(debug_names, NULL, file, location, file->elf->entry, false);
	return location;
}

/* Asks about each file, and gives up while the first is being opened. */
static struct debug_names *finish_too_early(struct mapped_file **files, size_t count)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	struct debug_names *debug_names = debug_names_new(false, DWARF_OF_NONE);

	sem_init(&is_opening, 0, 0);
	sem_init(&may_open, 0, 0);

	uint32_t first = request_entry(debug_names, profile, files[0]);

	for (size_t i = 1; i < count; i++)
		request_entry(debug_names, profile, files[i]);
	debug_names_collect(debug_names, profile);
	sem_wait(&is_opening);
	debug_names_finish_profile(debug_names, profile, SHORT_WAIT);
	ck_assert_str_eq(profile_outer_function(profile, first)->name, UNREFINED);
	sem_post(&may_open);
	return debug_names;
}

TEST(files_after_the_deadline_are_not_read)
{
	struct mapped_file *files[] = { stripped_file_new(), stripped_file_new() };

	debug_names_free(finish_too_early(files, G_N_ELEMENTS(files)));
	ck_assert_msg(sem_trywait(&is_opening), "the second file was opened");
	mapped_file_unref(files[0]);
	mapped_file_unref(files[1]);
}

TEST(a_slow_file_serves_the_next_profile)
{
	struct mapped_file *file = stripped_file_new();
	struct debug_names *debug_names = finish_too_early(&file, 1);
	g_autoptr(profile_t) next = cpu_profile_new();
	uint32_t location = request_entry(debug_names, next, file);

	debug_names_finish_profile(debug_names, next, ENDLESS_WAIT);
	ck_assert_str_eq(profile_outer_function(next, location)->name, "_start");
	debug_names_free(debug_names);
	mapped_file_unref(file);
}
