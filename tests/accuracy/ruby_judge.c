/*
 * The judge for Ruby: an extension that asks Ruby for its own backtrace in a signal handler, which
 * unlike a trap does not wait for a safe point. At exit, it writes each sample's time, innermost
 * method and file to the file $JUDGE_OUTPUT.
 */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define MAX_SAMPLES 500000
#define DEPTH 8
#define INTERVAL_NS 1009000
#define NIL 4

/* These are from Ruby's public headers, which a checkout need not have. */
typedef uintptr_t ruby_value;
int rb_profile_frames(int start, int limit, ruby_value *frames, int *lines);
ruby_value rb_profile_frame_full_label(ruby_value frame);
ruby_value rb_profile_frame_path(ruby_value frame);
char *rb_string_value_cstr(volatile ruby_value *string);
void rb_gc_mark(ruby_value object);
void rb_gc_register_mark_object(ruby_value object);
ruby_value rb_data_object_wrap(ruby_value class, void *data, void (*mark)(void *),
			       void (*release)(void *));
void rb_set_end_proc(void (*function)(ruby_value), ruby_value argument);

void Init_ruby_judge(void);

static struct sample {
	struct timespec time;
	int depth;
	ruby_value frames[DEPTH];
} samples[MAX_SAMPLES];
static volatile sig_atomic_t count;
static timer_t timer;

static void take_sample(int number __attribute__((unused)))
{
	if (count == MAX_SAMPLES)
		return;
	clock_gettime(CLOCK_REALTIME, &samples[count].time);
	samples[count].depth = rb_profile_frames(0, DEPTH, samples[count].frames, NULL);
	count++;
}

static void mark_frames(void *unused __attribute__((unused)))
{
	for (int i = 0; i < count; i++) {
		for (int j = 0; j < samples[i].depth; j++)
			rb_gc_mark(samples[i].frames[j]);
	}
}

/* A method that is written in C has no file. */
static void print_sample(FILE *output, const struct sample *sample)
{
	for (int i = 0; i < sample->depth; i++) {
		volatile ruby_value path = rb_profile_frame_path(sample->frames[i]);

		if (path == NIL)
			continue;

		volatile ruby_value label = rb_profile_frame_full_label(sample->frames[i]);

		fprintf(output, "%ld.%09ld %s %s\n", sample->time.tv_sec, sample->time.tv_nsec,
			rb_string_value_cstr(&label), rb_string_value_cstr(&path));
		return;
	}
}

static void finish(ruby_value unused __attribute__((unused)))
{
	const char *path = getenv("JUDGE_OUTPUT");
	FILE *output = path ? fopen(path, "w") : NULL;

	if (!output)
		abort();
	timer_delete(timer);
	for (int i = 0; i < count; i++)
		print_sample(output, &samples[i]);
	fclose(output);
}

void Init_ruby_judge(void)
{
	const struct sigaction action = { .sa_handler = take_sample, .sa_flags = SA_RESTART };
	const struct timespec interval = { .tv_nsec = INTERVAL_NS };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF };

	event._sigev_un._tid = gettid();
	rb_gc_register_mark_object(rb_data_object_wrap(0, samples, mark_frames, NULL));
	rb_set_end_proc(finish, 0);
	if (sigaction(SIGPROF, &action, NULL) || timer_create(CLOCK_MONOTONIC, &event, &timer) ||
	    timer_settime(timer, 0, &(struct itimerspec){ interval, interval }, NULL))
		abort();
}
