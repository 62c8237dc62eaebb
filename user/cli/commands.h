/* Each command gets its parsed options, and gives the status to exit with. */
#pragma once

#include "user/cli/outputs.h"

int record_command(struct options *options);
int agent_command(struct options *options);
int doctor_command(struct options *options);
int resolve_command(struct options *options);
int report_command(struct options *options);
int diff_command(struct options *options);
int top_command(struct options *options);
