/*
 * The judge for PHP, which is preloaded. About once a millisecond, a signal handler asks PHP which
 * function is running. At the exit, the times and the answers go to the file $JUDGE_OUTPUT.
 * PHP's own samplers, such as Excimer, look only at the next call or loop, and so misplace self
 * time.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PERIOD_NS 1009000
#define MAX_SAMPLES 1000000

const char *get_active_function_name(void);
const char *get_active_class_name(const char **separator);

static struct sample {
	struct timespec time;
	char name[240];
} samples[MAX_SAMPLES];
static volatile size_t count;
static timer_t timer;
static FILE *output;

static void append(struct sample *sample, const char *text)
{
	strncat(sample->name, text, sizeof(sample->name) - strlen(sample->name) - 1);
}

static void take_sample(int signal __attribute__((unused)))
{
	const char *function = get_active_function_name();
	const char *separator = "";

	if (!function || count == MAX_SAMPLES)
		return;

	struct sample *sample = &samples[count++];

	clock_gettime(CLOCK_REALTIME, &sample->time);
	append(sample, get_active_class_name(&separator));
	append(sample, separator);
	append(sample, function);
}

__attribute__((constructor)) static void start(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMAX };
	struct itimerspec period = { .it_interval.tv_nsec = PERIOD_NS,
				     .it_value.tv_nsec = PERIOD_NS };

	sigaction(SIGRTMAX,
		  &(struct sigaction){ .sa_handler = take_sample, .sa_flags = SA_RESTART }, NULL);
	output = fopen(getenv("JUDGE_OUTPUT"), "we");
	if (!output || timer_create(CLOCK_MONOTONIC, &event, &timer) ||
	    timer_settime(timer, 0, &period, NULL))
		abort();
}

__attribute__((destructor)) static void finish(void)
{
	timer_delete(timer);
	for (size_t i = 0; i < count; i++)
		fprintf(output, "%ld.%09ld %s\n", samples[i].time.tv_sec, samples[i].time.tv_nsec,
			samples[i].name);
	if (fclose(output))
		abort();
}
