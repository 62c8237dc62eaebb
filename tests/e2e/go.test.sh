# shellcheck shell=bash
# Go: names in each way of linking, and callers across each change of stack.

# Go keeps its cache: it would otherwise compile its library again for each test.
export GOCACHE=${GOCACHE:-$RUNTIMES/go-cache}
export HOME=/tmp/work GOTOOLCHAIN=local GOFLAGS=-buildvcs=false CC=gcc CGO_ENABLED=1

WORK='runtime.goexit;runtime.main;main.main;main.wl_work'
VDSO='(vdso|__kernel_)'
TO_C='runtime.cgocall;runtime.asmcgocall(;_cgo_[^;]*)?'
TO_GO='wl_callback;crosscall2;runtime.cgocallback(;runtime.cgocallbackg1?)+;_cgoexp_[^;]*(;main.wl_callback)?'

# build_switches VERSION FLAGS...: 1.19 is Debian 12's.
build_switches() {
	[[ $1 == 1.19 ]] || use_runtime go
	[[ $(go version) == *" go$1"* ]] || skip "this needs Go $1, and here is $(go version)"
	(cd /tmp/app/cgo && go build -o /tmp/work/switches "${@:2}" .)
}

# record_way MILLISECONDS COMMAND...
record_way() {
	echo "${*:2}"
	"${@:2}" &
	TARGET=$!
	await has_used "$TARGET" 30
	# Samples lack the goroutine until jitprof has handled the first, so it must not wait for a CPU.
	NICENESS=-20 start_recording -F 1999 -p "$TARGET"
	await_cpu_time "$TARGET" "$1"
	finish_recording
	kill_target
}

# Only the scheduler and the start of a thread or goroutine are roots.
expect_true_roots() {
	expect_none '^[^;]*;(runtime\.(systemstack|asmcgocall|cgocallback|sigtramp|nanotime1|walltime)|time\.now)(;|$)'
	expect_none '^[^;]*;runtime.morestack;.*runtime.copystack'
}

expect_runtime_switches() {
	record_way 150 ./switches systemstack
	expect_share 95 "^switches;$WORK;(runtime.Callers;)?runtime.callers;runtime.systemstack;runtime.callers.func1" callers.func1
	expect_true_roots
	record_way 200 ./switches morestack
	expect_share 95 '^switches;runtime.goexit;(main.wl_work[^;]*;)?main.wl_grow;(main.wl_recurse;)+runtime.morestack;runtime.newstack;runtime.copystack' copystack
	expect_true_roots
	record_way 150 ./switches mcall
	expect_share 95 '^switches;runtime.mcall;runtime.gosched_m;' gosched_m
	record_way 150 ./switches vdso
	expect_share 90 "^switches;$WORK;time.Now;(.*;)?time.now;.*$VDSO" "time.now;.*$VDSO"
	expect_true_roots
	record_way 600 ./switches signal
	expect_some "^switches;$WORK;.*;runtime.sigtramp;runtime.sigtrampgo" 5
	expect_true_roots
}

expect_cgo_switches() {
	local round_trip="main._Cfunc_wl_c_call_back;$TO_C;wl_c_call_back;$TO_GO"
	record_way 100 ./switches call
	expect_share 95 "^switches;$WORK;main._Cfunc_wl_c_spin;$TO_C;wl_c_spin" ';wl_c_spin'
	record_way 100 ./switches callback
	expect_share 95 "^switches;$WORK;$round_trip;$round_trip;main.wl_leaf" wl_leaf
	record_way 100 ./switches thread
	expect_share 95 "^switches;[^;[]+;[^;]+;wl_c_thread;wl_c_call_back;$TO_GO;main.wl_leaf" wl_leaf
	./switches sleep &
	# The system call is pause, or ppoll on arm64.
	await grep -qE '^(34|73) ' "/proc/$!/syscall"
	record -e wall -p $! -d 0.5
	expect_some "^switches;$WORK;main._Cfunc_wl_c_sleep;$TO_C;wl_c_sleep" 5
}

expect_names_when_stripped() {
	local mode
	for mode in exe pie; do
		build_switches "$1" -buildmode="$mode" -ldflags='-s -w'
		record_way 100 ./switches systemstack
		expect_share 90 "^switches;$WORK;.*runtime.systemstack;runtime.callers.func1" callers.func1
	done
	build_switches "$1" -buildmode=c-shared -ldflags='-s -w'
	echo 'void wl_callback(int); int main(void) { for (;;) wl_callback(0); }' >host.c
	gcc -o host host.c /tmp/work/switches
	record_way 100 ./host
	expect_share 95 "^host;$FROM_MAIN;$TO_GO;main.wl_leaf" wl_leaf
}

test_go_1_19_keeps_its_callers_on_other_stacks() {
	build_switches 1.19
	expect_runtime_switches
	expect_cgo_switches
}

test_go_1_26_keeps_its_callers_on_other_stacks() {
	build_switches 1.26
	expect_runtime_switches
	expect_cgo_switches
}

test_go_1_19_is_named_however_it_is_linked_in_matrix() {
	expect_names_when_stripped 1.19
}

test_go_1_26_is_named_however_it_is_linked() {
	expect_names_when_stripped 1.26
}

# Without the C library, Go links by itself and has its own way back from a signal handler.
expect_pure_go() {
	CGO_ENABLED=0 go build -buildmode="$1" -ldflags='-s -w' -o pure /tmp/app/pure.go
	expect_signals_in_pure_go
}

expect_signals_in_pure_go() {
	record_way 600 ./pure
	expect_some '^pure;runtime.goexit;runtime.main;main.main;.*;(runtime.sigreturn|.vdso)[^;]*;runtime.sigtramp;runtime.sigtrampgo' 5
	expect_true_roots
}

test_pure_go_keeps_its_callers_in_a_signal_handler() {
	expect_pure_go exe
	use_runtime go
	expect_pure_go pie
}
