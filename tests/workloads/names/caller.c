/* Spends time in the library's functions or, with any argument, in calling an empty one. */
#include "library.h"

int main(int argc, char **argv __attribute__((unused)))
{
	if (argc == 1) {
		exported_before(100);
		exported_after(100);
		return 0;
	}
	for (uint64_t end = cpu_time_after(500); cpu_time_after(0) < end;) {
		for (int i = 0; i < 100000; i++)
			empty();
	}
	return 0;
}
