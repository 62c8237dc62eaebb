/* Spins in two sections, which a linker can be told to put into different segments. */
#include "workload.h"

static KEEP_FRAME __attribute__((section(".far"))) void far_leaf(void)
{
	spin_for(120);
}

static KEEP_FRAME void near_leaf(void)
{
	spin_for(120);
}

static KEEP_FRAME void caller(void)
{
	near_leaf();
	far_leaf();
}

KEEP_FRAME int main(void)
{
	caller();
	return 0;
}
