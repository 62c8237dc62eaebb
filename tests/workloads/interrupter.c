/* interrupter RATE: wakes up that often in a second, at a priority above all of jitprof's. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	long rate = count == 2 ? strtol(arguments[1], NULL, 10) : 0;

	if (rate <= 0) {
		fputs("usage: interrupter RATE\n", stderr);
		return 2;
	}
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 2 })) {
		perror("sched_setscheduler");
		return 1;
	}
	for (;;)
		usleep((useconds_t)(1000000 / rate));
}
