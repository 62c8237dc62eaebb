/* Spins on a stack that was started in one of many ways: roots KIND MILLISECONDS. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

#define STACK_SIZE ((size_t)64 * 1024)
#define PAGE ((size_t)getpagesize())

static uint64_t milliseconds;

void enter_with_return(void *top, void (*function)(void), uintptr_t return_address);
void enter_by_trampoline(void *top, void (*function)(void));
void call_with_wrong_cfi(void (*function)(void));
void call_with_hidden_return(void (*function)(void));
void finish(void);

#ifdef __aarch64__
__asm__(".text\n"
	"enter_with_return: mov sp, x0; mov x30, x2; mov x16, x1; br x16\n"
	/* What a fiber of Boost.Context returns to. */
	".globl finish; finish: mov x0, #0; bl _exit; brk #0\n"
	"enter_by_trampoline: mov sp, x0; adr x16, 1f; br x16\n"
	"1: mov x29, #0; blr x1; brk #0\n"
	"call_with_wrong_cfi: .cfi_startproc; stp xzr, xzr, [sp, #-32]!; .cfi_def_cfa_offset 16\n"
	".cfi_offset 30, -8; str x30, [sp, #24]; blr x0; ldr x30, [sp, #24]; add sp, sp, #32; ret\n"
	".cfi_endproc\n"
	"call_with_hidden_return: .cfi_startproc; stp x30, xzr, [sp, #-16]!; .cfi_def_cfa_offset 16\n"
	".cfi_offset 30, -8; blr x0; ldr x30, [sp], #16; ret; .cfi_endproc\n");
#else
__asm__(".text\n"
	"enter_with_return: mov %rdi, %rsp; push %rdx; jmp *%rsi\n"
	/* What a fiber of Boost.Context returns to. */
	"finish: xor %edi, %edi; call _exit@PLT; hlt\n"
	"enter_by_trampoline: mov %rdi, %rsp; lea 1f(%rip), %rax; jmp *%rax\n"
	"1: xor %edi, %edi; call *%rsi; ud2\n"
	"call_with_wrong_cfi: .cfi_startproc; push $0; push $0; push $0; call *%rdi\n"
	"add $24, %rsp; ret; .cfi_endproc\n"
	"call_with_hidden_return: .cfi_startproc; push (%rsp); .cfi_adjust_cfa_offset 8\n"
	"movq $0, 8(%rsp); call *%rdi; pop %rax; .cfi_adjust_cfa_offset -8\n"
	"mov %rax, (%rsp); ret; .cfi_endproc\n");
#endif

KEEP_FRAME static void wl_leaf(void)
{
	spin_for(milliseconds);
}

KEEP_FRAME static void wl_entry(void)
{
	wl_leaf();
	_exit(0);
}

/* Nothing can be read above it. */
static char *new_stack_top(void)
{
	char *stack = mmap(NULL, STACK_SIZE + PAGE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	mprotect(stack + STACK_SIZE, PAGE, PROT_NONE);
	return stack + STACK_SIZE;
}

KEEP_FRAME static void *wl_thread(void *function)
{
	(*(void (**)(void))function)();
	return NULL;
}

static void run_in_thread(void (*function)(void))
{
	pthread_t thread;

	pthread_create(&thread, NULL, wl_thread, (void *)&function);
	pthread_join(thread, NULL);
}

static void in_thread(void)
{
	run_in_thread(wl_entry);
}

KEEP_FRAME static int wl_cloned(void *unused __attribute__((unused)))
{
	wl_entry();
	return 0;
}

static void in_clone(void)
{
	clone(wl_cloned, new_stack_top(), SIGCHLD, NULL);
	wait(NULL);
}

/* The unwind information here is true only of the parent. */
static void in_raw_clone(void)
{
#ifdef __aarch64__
	__asm__ volatile("mov x0, %0; mov x1, %1; mov x8, %2; svc #0; cbnz x0, 1f; blr %3\n"
			 "mov x8, #93; svc #0; 1:"
			 :
			 : "i"(SIGCHLD), "r"(new_stack_top()), "i"(SYS_clone), "r"(wl_entry)
			 : "x0", "x1", "x8", "x30", "memory");
#else
	long result = SYS_clone;

	__asm__ volatile("syscall; test %%eax, %%eax; jnz 1f; call *%%rbx\n"
			 "mov $60, %%eax; syscall; 1:"
			 : "+a"(result)
			 : "D"(SIGCHLD), "S"(new_stack_top()), "b"(wl_entry)
			 : "rcx", "r11", "memory");
#endif
	wait(NULL);
}

KEEP_FRAME static void in_vfork(void)
{
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	if (!vfork())
		wl_entry();
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
}

#ifdef __GLIBC__
/* The fiber's stack is a part of the thread's. */
static void in_context(void)
{
	char stack[STACK_SIZE / 4];
	ucontext_t fiber;

	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	fiber.uc_link = NULL;
	makecontext(&fiber, wl_entry, 0);
	setcontext(&fiber);
}
#endif

static void in_boost_fiber(void)
{
	enter_with_return(new_stack_top(), wl_entry, (uintptr_t)finish);
}

static void in_fiber_with_null(void)
{
	enter_with_return(new_stack_top(), wl_entry, 0);
}

static void in_fiber_with_guard(void)
{
	enter_with_return(new_stack_top(), wl_entry, (uintptr_t)in_thread);
}

static void in_trampoline(void)
{
	enter_by_trampoline(new_stack_top(), wl_entry);
}

static void under_wrong_cfi(void)
{
	call_with_wrong_cfi(wl_entry);
}

static void under_wrong_cfi_in_fiber(void)
{
	enter_with_return(new_stack_top(), under_wrong_cfi, 0);
}

static void under_hidden_return(void)
{
	call_with_hidden_return(wl_entry);
}

static void under_hidden_return_in_thread(void)
{
	run_in_thread(under_hidden_return);
}

KEEP_FRAME static void wl_handler(int number)
{
	if (number == SIGUSR2)
		usleep((useconds_t)milliseconds * 1000);
	else
		wl_leaf();
}

KEEP_FRAME static void wl_raise(int number, void *stack)
{
	if (stack)
		sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE }, NULL);
	sigaction(number, &(struct sigaction){ .sa_handler = wl_handler, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(number);
}

static void in_handler(void)
{
	wl_raise(SIGUSR1, NULL);
}

static void on_signal_stack(void)
{
	wl_raise(SIGUSR1, new_stack_top() - STACK_SIZE);
}

static void on_signal_stack_in_thread(void)
{
	run_in_thread(on_signal_stack);
}

static void on_local_signal_stack(void)
{
	char stack[STACK_SIZE];

	wl_raise(SIGUSR1, stack);
}

static void asleep_on_signal_stack(void)
{
	wl_raise(SIGUSR2, new_stack_top() - STACK_SIZE);
}

KEEP_FRAME static int compare(const void *left, const void *right)
{
	return strcmp(left, right);
}

KEEP_FRAME static void wl_library(void)
{
	static char texts[256][32];

	for (uint64_t end = cpu_time_after(milliseconds); cpu_time_after(0) < end;) {
		for (int i = 0; i < 256; i++) {
			snprintf(texts[i], sizeof(*texts), "%g %x", i * 7919 % 256 / 7.0, i);
			free(strdup(strtod(texts[i], NULL) > 9 ? texts[i] : ""));
		}
		qsort(texts, 256, sizeof(*texts), compare);
	}
}

KEEP_FRAME int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} kinds[] = {
		{ "main", wl_entry },
		{ "library", wl_library },
		{ "thread", in_thread },
		{ "clone", in_clone },
		{ "raw-clone", in_raw_clone },
		{ "vfork", in_vfork },
#ifdef __GLIBC__
		{ "context", in_context },
#endif
		{ "boost", in_boost_fiber },
		{ "null", in_fiber_with_null },
		{ "guard", in_fiber_with_guard },
		{ "trampoline", in_trampoline },
		{ "wrong-cfi", under_wrong_cfi },
		{ "wrong-cfi-fiber", under_wrong_cfi_in_fiber },
		{ "hidden", under_hidden_return },
		{ "hidden-thread", under_hidden_return_in_thread },
		{ "handler", in_handler },
		{ "altstack", on_signal_stack },
		{ "altstack-thread", on_signal_stack_in_thread },
		{ "altstack-local", on_local_signal_stack },
		{ "altstack-asleep", asleep_on_signal_stack },
	};

	for (size_t i = 0; argc == 3 && i < sizeof(kinds) / sizeof(*kinds); i++) {
		if (strcmp(argv[1], kinds[i].name) != 0)
			continue;
		milliseconds = strtoull(argv[2], NULL, 10);
		kinds[i].run();
		return 0;
	}
	return 2;
}
