#include <stdio.h>
#include <stdlib.h>

#include "user/cli/commands.h"
#include "user/cli/help.h"
#include "user/cli/messages.h"
#include "user/cli/option_checks.h"
#include "user/cli/process_names.h"

int main(int argc, char **argv)
{
	const struct command *command = command_find(argv[1]);
	int skipped = command->name ? 1 : 0;
	struct options options;
	GError *error = NULL;
	int status = EXIT_SUCCESS;

	set_command_name(command->name);
	if (!command->name && argc > 1 && *argv[1] != '-' && !check_not_a_typo(argv[1], &error))
		return exit_with_usage(error);
	if (!options_parse(&options, command->option_groups, argc - skipped, argv + skipped,
			   &error) ||
	    (!options.wants_help &&
	     !options_check_effect(&options, command->option_groups, &error)))
		status = exit_with_usage(error);
	else if (options.wants_help)
		print_help(command);
	else if (options.wants_version)
		puts("jitprof " JITPROF_VERSION);
	else if (!add_pids_of_names(options.pids, options.process_names, &error))
		status = exit_with_failure(error);
	else
		status = command->run(&options);
	options_clear(&options);
	return status;
}
