#include "user/process/process_table.h"

#include "tests/unit/unit.h"
#include "user/process/mappings.h"

/* No real process can have this pid, so a scan finds nothing, as it does during an exec. */
#define PID INT32_MAX

static void ignore_retired(struct process *process G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
}

TEST(a_process_that_was_scanned_during_its_exec_is_scanned_again)
{
	struct process_table *table = process_table_new(true, NULL, ignore_retired, NULL);
	struct process_facts facts = { .start_time = 1, .start_stack = 4096 };

	process_table_exec(table, SECOND, PID);
	process_table_changes_lost(table);
	process_scan_mappings(process_table_find(table, PID, 2 * SECOND, &facts));
	ck_assert(!process_table_find(table, PID, 3 * SECOND, &facts)->needs_scan);
	facts.start_stack = 8192;
	ck_assert(process_table_find(table, PID, 4 * SECOND, &facts)->needs_scan);
	process_table_free(table);
}
