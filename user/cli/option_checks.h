/* An option that would have no effect is wrong usage. outputs_plan checks those of the formats. */
#pragma once

#include "user/cli/options.h"

/* `groups` are those that the command takes. */
bool options_check_effect(const struct options *options, unsigned int groups, GError **error);
