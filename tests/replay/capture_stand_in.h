/* Takes the place of user/capture/capture.c, and hands out the batches of a fixture. */
#pragma once

#include "tests/replay/pipeline.h"

/* With `damage`, some of the samples get wrong registers and stacks. */
struct result run_replay(struct fixture *fixture, GRand *damage);
