/*
 * Linked into the static program only. The archives of elfutils 0.192, which Debian 13 has, call
 * these functions but lack them. Its tree starts with a root for tsearch. The lock after that is
 * not needed, since jitprof never has two threads in one file.
 */
#include <search.h>
#include <stddef.h>

#define WEAK __attribute__((weak))

WEAK void eu_search_tree_init(void **root);
WEAK void eu_search_tree_fini(void **root, void (*free_key)(void *));
WEAK void *eu_tsearch(const void *key, void **root, int (*compare)(const void *, const void *));
WEAK void *eu_tfind(const void *key, void **root, int (*compare)(const void *, const void *));

void eu_search_tree_init(void **root)
{
	*root = NULL;
}

void eu_search_tree_fini(void **root, void (*free_key)(void *))
{
	tdestroy(*root, free_key);
	*root = NULL;
}

void *eu_tsearch(const void *key, void **root, int (*compare)(const void *, const void *))
{
	return tsearch(key, root, compare);
}

void *eu_tfind(const void *key, void **root, int (*compare)(const void *, const void *))
{
	return tfind(key, root, compare);
}
