#include "user/record/diagnostics.h"
#include "tests/unit/unit.h"
#include "user/process/process.h"

TEST(a_flood_of_notes_is_summed_up)
{
	struct diagnostics *notes = diagnostics_new();

	for (uint32_t pid = 1; pid <= 10000; pid++) {
		g_autofree char *name = g_strdup_printf("process%u", pid);

		diagnostics_add(notes, "warning", name, pid, "subject", "text");
	}

	g_auto(GStrv) lines = diagnostics_take(notes);

	ck_assert_uint_eq(g_strv_length(lines), 21);
	assert_contains(lines[20], "and 4076 more notes");
	diagnostics_free(notes);
}

TEST(a_process_keeps_its_first_warnings)
{
	struct process *process = process_new(0, NULL);

	for (int i = 0; i < 100; i++)
		process_warn(process, "warning %d", i);
	ck_assert_uint_eq(process->warnings->len, 8);
	process_unref(process);
}

TEST(a_note_about_no_process_is_said_once_with_no_count)
{
	struct diagnostics *notes = diagnostics_new();

	diagnostics_add(notes, "warning", "", 0, "subject", "text");
	diagnostics_add(notes, "warning", "", 0, "subject", "text");

	g_auto(GStrv) lines = diagnostics_take(notes);

	ck_assert_uint_eq(g_strv_length(lines), 1);
	ck_assert_str_eq(lines[0], "warning: text");
	diagnostics_free(notes);
}
