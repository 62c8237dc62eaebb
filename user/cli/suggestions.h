/* Finds what a mistyped command or option was meant to be. */
#pragma once

#include "resolve/base/base.h"

/* Gives the nearest of the words, or NULL if none is near. */
const char *nearest_word(const char *typed, const GPtrArray *words);
