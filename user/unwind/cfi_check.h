/*
 * Checks .eh_frame before libdw sees it. libdw makes room for every register up to the highest
 * that is named, and copies them all to remember a state, so a few bytes can cost it gigabytes.
 */
#pragma once

#include "resolve/base/base.h"

/* The size up to the first entry that is malformed or too costly. */
size_t cfi_safe_size(const void *frames, size_t size);

/* Reads only one function's entry and its common part. */
bool cfi_is_safe_entry(const void *frames, size_t size, uint64_t offset);
