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
	expect_refusal 2 "'0' is not a pid" jitprof -p 1,0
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

test_each_command_has_help_and_a_typo_gets_a_suggestion() {
	local command
	for command in top agent report diff resolve doctor help; do
		jitprof $command --help >"$command"
		expect_in "$command" "^Usage: jitprof $command "
		sed -n '/^Examples:/,$p' "$command" >examples
		expect_in examples "jitprof $command"
		jitprof help $command | cmp - "$command"
	done
	expect_in agent ' --otlp'
	expect_not_in report ' --(otlp|frequency)'
	jitprof help troubleshooting | cmp - "$ROOT/docs/troubleshooting.md"
	expect_refusal 2 "did you mean 'report'" jitprof reprot a.pb.gz --since 1h
	expect_refusal 2 "did you mean 'doctor'" jitprof docter
	expect_refusal 2 "leave out 'record'" jitprof record -p 1
	expect_refusal 2 'did you mean --since. See jitprof report --help' jitprof report a --snice 1h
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
	expect_rescued /tmp
}

# expect_rescued DIRECTORY [OWNER]
expect_rescued() {
	local file
	expect_said "saved the recording as $1/jitprof-[^ /]*\.pb\.gz instead"
	file=$(sed -n 's/.*saved the recording as \(.*\) instead.*/\1/p' messages)
	expect "a private file" "$(stat -c %a "$file") == 600 && $(stat -c %u "$file") == ${2:-0}"
	jitprof report "$file" -o out.folded 2>/dev/null
	expect_some wl_leaf
	rm "$file"
}

test_a_recording_outlives_its_outputs() {
	mkdir -m 777 gone frozen
	! SUDO_UID=$NOBODY SUDO_GID=$NOBODY jitprof -o gone/p.pb.gz -- sh -c 'rmdir gone; native chain 100' 2>messages ||
		fail "no failure"
	expect_rescued /tmp "$NOBODY"
	mount -t tmpfs frozen frozen
	! TMPDIR=$PWD/frozen jitprof -o frozen/p.html -- sh -c 'mount -o remount,ro frozen; native chain 100' 2>messages ||
		fail "no failure"
	expect_rescued /tmp
	(
		ulimit -S -f 0
		TMPDIR=$PWD jitprof -o p.txt -- native chain 100 2>&1 || true
	) | cat >messages
	expect_said 'cannot write p.txt: File too large'
	expect_rescued /tmp/work
}

test_a_closed_pipe_is_no_failure_and_loses_nothing() {
	local command=(sh -c 'until test -e closed; do sleep 0.01; done; native chain 100')
	jitprof -f folded -- "${command[@]}" 2>messages | {
		exec <&-
		touch closed
	}
	expect "success" "${PIPESTATUS[0]} == 0"
	expect_rescued /tmp
}

test_no_rescue_beside_a_saved_pprof_or_for_a_report() {
	! jitprof -o /dev/full -o p.pb.gz -- native chain 100 2>messages || fail "no failure"
	! jitprof report p.pb.gz -o /dev/full 2>>messages || fail "no failure"
	expect_said 'cannot write /dev/full'
	expect_not_in messages 'saved the recording'
}

test_top_says_where_a_failed_save_went() {
	mkdir gone
	native chain 100000 &
	local target=$!
	{
		await grep -q wl_leaf screen
		await_cpu_time "$target" 100
		rmdir gone
		printf s
		await grep -q 'Could not save' screen
		printf q
	} | TERM=xterm script -qefc "jitprof top -F 999 -p $target -o gone/p.pb.gz 2>messages" screen >/dev/null
	expect_rescued /tmp
}

record_nothing() {
	jitprof -p "$IDLE" -d 0.05 "$@" >/dev/null 2>messages
}

start_idle() {
	sleep 100 &
	IDLE=$!
	await grep -q '(sleep) S' "/proc/$IDLE/stat"
}

test_an_empty_recording_sets_earlier_files_aside() {
	local file files=(p.pb.gz p.folded p.txt p.html p.json)
	local options=(-o p.pb.gz -o p.folded -o p.txt -o p.html --stats p.json)
	start_idle
	jitprof "${options[@]}" -- native chain 100 2>messages
	mkdir before
	cp "${files[@]}" before
	record_nothing "${options[@]}"
	expect_said 'the earlier p.html is kept as p.html.old$'
	record_nothing "${options[@]}" -d 0.2
	for file in "${files[@]}"; do
		cmp "before/$file" "$file.old"
		[[ -e $file && ! -e $file.old.1 ]]
	done
	expect_in p.json '"samples": 0,'
}

test_an_empty_recording_pushes_no_old_file_out() {
	start_idle
	echo first >jitprof.pb.gz.old
	echo second >jitprof.pb.gz
	record_nothing
	record_nothing
	jitprof -- native chain 100 >/dev/null 2>messages
	expect_in jitprof.pb.gz.old first
	expect_in jitprof.pb.gz.old.1 second
	[[ ! -e jitprof.pb.gz.old.2 ]]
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
	start_idle
	jitprof -p "$IDLE" -d 0.1 -o empty.pb.gz 2>messages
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
