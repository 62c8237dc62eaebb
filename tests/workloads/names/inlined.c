/* Only DWARF shows the middle of this chain. Tests find the lines by their comments. */
#include "../workload.h"

static inline __attribute__((always_inline)) void inlined_inner(void)
{
	spin_for(150); /* in inlined_inner */
}

static inline __attribute__((always_inline)) void inlined_outer(void)
{
	inlined_inner(); /* in inlined_outer */
}

static KEEP_FRAME void holder(void)
{
	inlined_outer(); /* in holder */
}

int main(void)
{
	holder(); /* in main */
	return 0;
}
