/* The C half of switches.go. */
#include <pthread.h>
#include <unistd.h>

void wl_callback(int depth);
void wl_c_spin(void);
void wl_c_call_back(int depth);
void wl_c_start_thread(void);
void wl_c_sleep(void);

static volatile unsigned int sum;

void wl_c_spin(void)
{
	for (unsigned int i = 0; i < 100000; i++)
		sum += i;
}

/* The array's size is not constant, so the caller is found only through rbp. */
__attribute__((noinline)) void wl_c_call_back(int depth)
{
	volatile char room[depth + 1];

	room[depth] = 1;
	wl_callback(depth);
	sum += room[depth];
}

static void *wl_c_thread(void *unused)
{
	for (;;)
		wl_c_call_back(0);
	return unused;
}

void wl_c_start_thread(void)
{
	pthread_t thread;

	if (!pthread_create(&thread, NULL, wl_c_thread, NULL))
		pthread_join(thread, NULL);
}

void wl_c_sleep(void)
{
	pause();
	sum++;
}
