#include "user/profile/large_arrays.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

/* A huge page adds little to a block of this size. */
#define LARGE_SIZE (8 * MIB)

/* The advice covers the whole mapping, since one that is split cannot be moved by mremap. */
static void *with_huge_pages(char *array, size_t size)
{
	if (size < LARGE_SIZE)
		return array;

	size_t lead = (uintptr_t)array % (size_t)getpagesize();

	madvise(array - lead, lead + malloc_usable_size(array), MADV_HUGEPAGE);
	return array;
}

void *zeroed_array(size_t count, size_t element_size)
{
	return with_huge_pages(g_malloc0_n(count, element_size), count * element_size);
}

void *resized_array(void *array, size_t count, size_t element_size)
{
	return with_huge_pages(g_realloc_n(array, count, element_size), count * element_size);
}
