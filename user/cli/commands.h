/* Each command gets its parsed options, and gives the status to exit with. */
#pragma once

#include "user/cli/options.h"

int record_command(struct options *options);
int doctor_command(struct options *options);
int resolve_command(struct options *options);
