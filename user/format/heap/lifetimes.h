/* For each site of a heap profile: what is alive, whether that grows, and how long the rest lived.
 */
#pragma once

#include "user/format/format.h"
#include "user/profile/heap_sites.h"

#define LIFETIME_COLUMNS 7

extern const struct format lifetimes_format;
extern const char *const lifetime_headings[LIFETIME_COLUMNS];

render_function lifetimes_view;

/* The site's text under each heading. The caller frees it with g_strfreev. */
char **lifetime_cells(const struct heap_sites *sites, const struct site *site);

/* The site's largest share of anything, in percent, by which tiny ones are left out. */
double site_importance(const struct site *site, uint64_t live, uint64_t allocated);

/* What the columns mean, or why one is empty. */
const char *lifetimes_legend(const struct heap *heap);
