/* A call chain through the kinds of C++ function whose symbols are mangled differently. */
#include "workload.h"

namespace shop
{
template <typename Item> struct Cart {
	KEEP_FRAME Cart()
	{
		(*this)(300);
	}

	KEEP_FRAME void operator()(uint64_t milliseconds) const
	{
		spin_for(milliseconds);
	}
};

template <typename... Items> KEEP_FRAME void fill(Items...)
{
	Cart<int> cart;
}
} // namespace shop

namespace
{
KEEP_FRAME void run()
{
	shop::fill(1, 'c');
}
} // namespace

KEEP_FRAME int main()
{
	run();
}
