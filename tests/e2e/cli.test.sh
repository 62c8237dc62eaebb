# shellcheck shell=bash
# The command line, the ways that a recording ends, and its files.

pprof() {
	HOME=/tmp/work go tool pprof "$@" 2>&1
}

test_wrong_usage() {
	expect_refusal 2 'no target' jitprof
	expect_refusal 2 'unknown option --nope' jitprof --nope -a
	expect_refusal 2 "'soon' is not a duration" jitprof -p 1 -d soon
	expect_refusal 2 "'0' is not a frequency" jitprof -p 1 -F0
	expect_refusal 2 "'x' is not a pid" jitprof -p 1,x
	expect_refusal 2 'unknown event' jitprof -p 1 -e nope
	expect_refusal 2 'more than one kind of target' jitprof -p 1 -a
	expect_refusal 2 '-d needs a value' jitprof -p 1 -d
	expect_refusal 2 'cannot tell the format' jitprof -p 1 -o out.xyz
	expect_refusal 2 'put -- before a command' jitprof node app.js
	jitprof --help >help
	expect_in help '^Usage'
	jitprof --version >version
	expect_in version '^jitprof [0-9]'
}

test_failures_name_cause_and_fix() {
	expect_refusal 1 'no such process: pid 99999; check' jitprof -p 99999
	expect_refusal 1 'no privilege.*sudo' as_nobody jitprof -p 1
	expect_refusal 1 'cannot write nowhere/x.folded.*create the directory' jitprof -o nowhere/x.folded -- touch ran
	expect_refusal 127 'cannot run no-such-program' jitprof -- no-such-program
	mount -t tmpfs empty /sys/kernel/btf
	expect_refusal 1 'no BTF.*CONFIG_DEBUG_INFO_BTF' jitprof -- touch ran
	[[ ! -e ran && ! -e jitprof.pb.gz ]]
}

test_default_outputs() {
	echo earlier >jitprof.pb.gz
	jitprof -- native chain 300 >text 2>messages
	expect_in text '^ +CPU +Whole +Named +PID +Runtime +Process'
	expect_in text '^ *[0-9.]+% +(9[0-9]|100)\.[0-9]%  wl_leaf$'
	expect_in text '^ +0\.0% +(9[0-9]|100)\.[0-9]%  wl_outer$'
	expect_in jitprof.pb.gz.old earlier
	gzip -t jitprof.pb.gz
}

test_stdout_holds_only_data() {
	jitprof -f folded -- sh -c 'echo noise; native chain 100' >out.folded 2>messages
	expect_some wl_leaf
	expect_not_in out.folded noise
	expect_said noise
}

test_exit_status_is_the_commands() {
	local status=0
	jitprof -o out.folded -- sh -c 'exit 3' 2>messages || status=$?
	expect "status 3" "$status == 3"
}

test_every_thread_of_a_command() {
	record -- native threads 200
	expect_some ';worker;wl_outer;wl_middle;wl_leaf' 100
}

test_duration_ends_the_command() {
	record -d 1 -- sh -c 'trap "touch terminated; exit" TERM; while :; do :; done'
	[[ -e terminated ]]
	expect_some '^sh;'
}

test_signals_and_exit_end_in_a_whole_profile() {
	local ending target
	for ending in INT TERM exit; do
		native chain 100000 &
		target=$!
		start_recording -F 999 -p "$target"
		sleep 0.7
		if [[ $ending == exit ]]; then kill "$target"; else kill -"$ending" "$RECORDER"; fi
		wait "$RECORDER"
		expect_share 99 "^native;$FROM_MAIN;wl_outer" wl_leaf
		kill "$target" 2>/dev/null || true
	done
}

test_full_disk_leaves_the_old_file() {
	local status=0
	mkdir disk
	mount -t tmpfs -o size=8k small disk
	echo old >disk/p.folded
	cat /dev/zero >disk/filler 2>/dev/null || true
	jitprof -o disk/p.folded -o out.folded -- native chain 100 2>messages || status=$?
	expect "a failure" "$status == 1"
	expect_said 'cannot write disk/p.folded: No space left'
	expect_in disk/p.folded '^old$'
	expect "no stray file" "$(find disk -type f | wc -l) == 2"
	expect_some wl_leaf
}

test_pipes_and_links_are_written_through() {
	mkfifo pipe.folded
	touch real.folded
	ln -s real.folded link.folded
	cat pipe.folded >out.folded &
	jitprof -o pipe.folded -o link.folded -- native chain 100 2>messages
	wait
	[[ -p pipe.folded && -L link.folded ]]
	expect_some wl_leaf
	cmp out.folded real.folded
}

test_under_sudo_the_invoker_runs_and_owns() {
	SUDO_UID=$NOBODY SUDO_GID=$NOBODY record -- sh -c 'id -u >uid; native chain 100'
	expect "the invoker" "$(cat uid) == $NOBODY && $(stat -c %u out.folded) == $NOBODY"
	expect_some wl_leaf
}

test_progress_line_only_on_a_terminal() {
	native chain 100000 &
	script -qec "jitprof -p $! -d 1 -o out.folded" screen >/dev/null
	expect_in screen 'of 1 s, [0-9]+ samples; Ctrl-C'
	record -p $! -d 0.6
	expect_not_in messages Ctrl-C
}

test_pprof_opens_and_merges() {
	record -o mixed.pb.gz -- fake_jit rename $'cut\xe2\x82' compile 0 '(wholly bracketed)' \
		compile 1 $'bad\xff\xfebytes' run 0 200 run 1 200 sh 'native kernel 200'
	sleep 10 &
	jitprof -p $! -d 0.1 -o empty.pb.gz 2>messages
	pprof -raw empty.pb.gz >raw
	expect_in raw '^PeriodType: cpu nanoseconds'
	pprof -sample_index=samples -top -nodefraction=0 mixed.pb.gz empty.pb.gz mixed.pb.gz >top
	expect_in top "Total samples = $((2 * $(counter samples))) "
	expect_in top '% +\(wholly bracketed\)$'
	expect_in top '% +vfs_read$'
	pprof -raw mixed.pb.gz >raw
	iconv -f utf-8 -t utf-8 raw >/dev/null
	expect_in raw 'bad.*bytes'
	expect_in raw 'thread:\[cut'
	expect_in raw '^ *pid:\[[0-9]+\] tid:\[[0-9]+\]'
}

test_cpu_time_matches_the_kernels() {
	local seconds
	record -o out.pb.gz -- bash -c 'native threads 1000; times >spent'
	seconds=$(tr 'ms' '  ' <spent | awk '{ sum += $1 * 60 + $2 + $3 * 60 + $4 } END { print sum }')
	seconds=$(pprof -unit=ms -top out.pb.gz | sed -n 's/.*Total samples = \([0-9.]*\)ms.*/\1/p')/1000/$seconds
	expect "CPU time within 5%" "$seconds > 0.95 && $seconds < 1.05"
}

test_install() {
	make -s -C "$ROOT" install DESTDIR=/tmp/work/staged PREFIX=/opt/p
	staged/opt/p/bin/jitprof -o out.folded -- native chain 100 2>messages
	expect_some wl_leaf
}
