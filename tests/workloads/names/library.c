/* A shared library with a static function between two exported ones. */
#include "library.h"

KEEP_FRAME void exported_before(uint64_t milliseconds)
{
	spin_for(milliseconds);
}

static KEEP_FRAME void hidden(uint64_t milliseconds)
{
	spin_for(milliseconds);
}

KEEP_FRAME void exported_after(uint64_t milliseconds)
{
	hidden(milliseconds);
}

void empty(void)
{
}
