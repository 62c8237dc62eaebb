# shellcheck shell=bash
# shellcheck disable=SC2016 # $$ is for the shell that a test starts.
# A command that jitprof starts behaves as it does alone, and leaves nothing behind.

unset "${!DOTNET_@}" "${!BUN_@}" DENO_V8_FLAGS PYTHONPERFSUPPORT ENABLE_JITPROFILING JITDUMPDIR \
	MONO_ENV_OPTIONS ERL_AFLAGS TMPDIR
export HOME=/tmp/work DENO_NO_UPDATE_CHECK=1 DO_NOT_TRACK=1

# The runtimes' files, and jitprof's directory, anywhere in /tmp.
leftovers() {
	find /tmp -path /tmp/source -prune -o \
		\( -name 'perf-*' -o -name 'jit-*' -o -name 'jitprof-??????' -o -name '*v8.log' \) -print | sort
}

# expect_leftovers [PATH...]
expect_leftovers() {
	[[ $(leftovers) == "$(printf '%s\n' "$@" | sort)" ]] || fail "expected the files '$*', but there are: $(leftovers)"
}

script() {
	{
		echo '#!/bin/sh'
		cat
	} >"$1"
	chmod +x "$1"
}

compile_waiter() {
	echo 'class W { static void Main() { System.Console.WriteLine("started"); System.Console.ReadLine(); } }' >waiter.cs
	mcs waiter.cs
}

is_gone() {
	[[ ! -e /proc/$1 ]]
}

is_stopped() {
	grep -q '^State:.T' "/proc/$1/status"
}

test_python_recurses_as_it_does_alone() {
	use_python 315
	record -- python -c 'import sys
sys.setrecursionlimit(200000)
def depth(n): return n and 1 + depth(n - 1)
print(max(depth(20000) for _ in range(100)))' >said
	expect_in said '^20000$'
	expect_not_in messages PYTHON
	expect_leftovers
}

test_the_command_inherits_what_it_would_alone() {
	local way
	# The shell would reset some of what is to be compared.
	local state=(grep -hE '^(Sig(Blk|Ign)|Umask|NSpgid|NSsid|Cap|NoNewPrivs|Max |line)' /proc/self/status /proc/self/limits -)
	local unusual=(env --block-signal=USR1 --ignore-signal=CHLD --ignore-signal=HUP prlimit --nofile=200:)
	echo line >input
	"${unusual[@]}" "${state[@]}" <input >alone
	ls /proc/self/fd 7<input >>alone
	for way in '-o out.folded' 'agent --dir profiles'; do
		# shellcheck disable=SC2086
		"${unusual[@]}" jitprof $way -- "${state[@]}" <input >under 2>messages
		# shellcheck disable=SC2086
		jitprof $way -- ls /proc/self/fd 7<input >>under 2>messages
		diff alone under
	done
}

test_a_switch_that_would_stop_the_runtime_is_not_set() {
	use_runtime bun
	use_runtime deno
	TMPDIR=/tmp/missing record -- bun -e 'console.log("ran")' >said
	expect_in said '^ran$'
	prlimit --fsize=65536 jitprof -o /dev/null -- deno eval 'console.log("ran")' >said 2>messages
	expect_in said '^ran$'

	mkdir -p old/bin
	script old/bin/bun <<<'! env | grep -q ^BUN_JSC'
	PATH=$PWD/old/bin:$PATH record -- sh -c bun

	mount -o remount,ro,bind /tmp
	DENO_DIR=/nonexistent jitprof -o - -- deno eval 'console.log("ran")' 2>&1 | grep -x ran
}

test_files_of_short_lived_descendants_are_removed() {
	local runtime
	for runtime in bun deno julia; do
		use_runtime "$runtime"
	done
	compile_waiter
	mkdir temporary
	script all.sh <<-'END'
		mono waiter.exe
		bun -e 'for (let i = 0; i < 1e6; i++);'
		(deno eval 'console.log("deno")' &) | cat
		julia -e 'f(x) = x + 1; f(1)'
		find /tmp -path /tmp/source -prune -o -type f \( -name 'perf-*' -o -name 'jit-*' -o -name '*v8.log' \) -print >during
	END
	TMPDIR=$PWD/temporary record -F 1 -- ./all.sh >said
	expect "four files, none of them a log" "$(wc -l <during) == 4"
	[[ $(<said) == $'started\ndeno' ]]
	expect_leftovers

	record -- erl -noshell -s erlang halt
	expect_not_in messages ERL_AFLAGS
	expect_leftovers
	ERL_FLAGS='+JPperf true' record -- erl -noshell -s erlang halt
	expect "the map and the dump that ERL_FLAGS asked for" "$(leftovers | wc -l) == 2"
}

test_files_are_removed_by_the_agent_and_under_sudo_and_after_a_failure() {
	compile_waiter
	jitprof agent --dir profiles -- mono waiter.exe 2>messages
	expect_leftovers
	SUDO_UID=$NOBODY SUDO_GID=$NOBODY record -- mono waiter.exe
	expect_leftovers
	expect_refusal 127 'cannot run' jitprof -- /missing
	expect_leftovers
}

test_files_that_the_user_asked_for_stay() {
	use_python 315
	use_runtime deno
	compile_waiter
	script asks.sh <<-'END'
		note() { "$@" & echo /tmp/perf-$!.map >>wanted; wait; }
		note mono --jitmap waiter.exe
		note env MONO_ENV_OPTIONS='--jitmap --debug' mono waiter.exe
		note python -X perf -c pass
		note env NODE_OPTIONS='--perf-basic-prof' node --logfile=+ --no-logfile-per-isolate -e 0
		note deno eval --v8-flags=--perf-basic-prof 0
		mono waiter.exe
	END
	record -- ./asks.sh
	MONO_ENV_OPTIONS=--jitmap record -- sh -c 'echo /tmp/perf-$$.map >>wanted; exec mono waiter.exe'
	record -- sh -c 'echo /tmp/perf-$$.map >>wanted; MONO_ENV_OPTIONS=--jitmap exec mono waiter.exe'
	mapfile -t wanted <wanted
	expect_leftovers "${wanted[@]}"

	record -- deno eval --v8-flags=--prof 0
	expect_in isolate-*-v8.log '^code-creation'
}

test_files_of_others_and_of_running_descendants_stay() {
	use_runtime deno
	compile_waiter
	mkfifo go forever
	exec 4<>forever
	echo precious >precious
	script starts.sh <<-'END'
		sh -c 'ln -s /tmp/work/precious /tmp/perf-$$.map; echo $$ >linked'
		sh -c 'echo $$ >earlier; touch /tmp/perf-$$.map; exec deno eval 0'
		mono waiter.exe <forever >said &
		echo $! >daemon
		ln -s /tmp/work "$JITDUMPDIR/.debug/jit/link"
		echo "$JITDUMPDIR" >private
		read -r _ <go
	END
	touch jit-99999.dump
	start_recording -- ./starts.sh
	await grep -q started said
	MONO_ENV_OPTIONS=--jitmap sh -c 'echo $$ >stranger; exec mono waiter.exe'
	echo >go
	wait "$RECORDER"
	expect_leftovers /tmp/perf-{"$(<linked)","$(<earlier)","$(<daemon)","$(<stranger)"}.map \
		/tmp/work/jit-99999.dump "$(<private)"
	expect_in precious precious
}

test_descendants_end_with_the_recording() {
	local ending name
	script tree.sh <<-'END'
		(sh -c 'echo $$ >orphan; exec sleep 1000' &)
		setsid -f sh -c 'echo $$ >leader; exec sleep 1000'
		sh -c 'trap "sleep 0.3 && touch cleaned; exit" TERM; echo $$ >stopped; kill -STOP $$; sleep 1000' &
		sh -c 'echo $$ >child; exec sleep 1000'
		touch went_on
	END
	for ending in TERM INT HUP; do
		rm -f orphan leader stopped child cleaned
		start_recording -- ./tree.sh
		for name in orphan leader stopped child; do
			await test -s "$name"
		done
		await is_stopped "$(<stopped)"
		kill -"$ending" "$RECORDER"
		wait "$RECORDER"
		for name in orphan leader stopped child; do
			is_gone "$(<"$name")" || fail "the $name outlived SIG$ending"
		done
		[[ -e cleaned && ! -e went_on ]]
		expect_not_in messages died
	done
	jitprof -d 0.5 -o out.folded -- ./tree.sh 2>messages | timeout 60 cat
}

test_a_descendant_that_ignores_sigterm_is_killed() {
	start_recording -- sh -c '(trap "" TERM; sh -c "echo \$\$ >deaf; exec sleep 1000") & wait'
	await test -s deaf
	finish_recording
	is_gone "$(<deaf)"
}

test_children_that_jitprof_inherits_are_not_the_commands() {
	mkfifo go
	script launch.sh <<-'END'
		(read -r _ <go; (sleep 1000 & echo $! >orphan); touch orphaned; exec sleep 1000) &
		echo $! >inherited
		exec jitprof -o out.folded -- sh -c 'echo $$ >pid; echo >go; exec sleep 1000'
	END
	./launch.sh 2>messages &
	RECORDER=$!
	await test -e orphaned
	finish_recording
	is_gone "$(<pid)"
	kill "$(<inherited)" "$(<orphan)"
}

test_a_daemon_outlives_a_command_that_ends_by_itself() {
	record -- setsid -f sh -c 'echo $$ >daemon; until [ -e go ]; do sleep 0.05; done; touch lived'
	touch go
	await test -e lived
	expect_leftovers
}

test_orphans_are_reaped_during_the_recording() {
	start_recording -- sh -c '(sleep 0.1 & echo $! >orphan); exec sleep 1000'
	await test -s orphan
	await is_gone "$(<orphan)"
	finish_recording
}

test_death_by_a_signal_is_told() {
	local status=0
	jitprof -o out.folded -- sh -c 'kill -KILL $$' 2>messages || status=$?
	expect "status 137" "$status == 137"
	expect_said 'sh died of signal 9 \(Killed\)'
	jitprof -o out.folded -- sh -c 'exit 137' 2>messages || true
	expect_not_in messages died
}

terminal() {
	tmux -S /tmp/work/tmux "$@"
}

open_terminal() {
	terminal -f /dev/null new-session -d -x 200 -y 50 'env --default-signal bash --norc'
}

screen_has() {
	terminal capture-pane -p | grep -E -e "$1" >/dev/null
}

test_job_control_and_ctrl_c_work_in_a_terminal() {
	script reads.sh <<-'END'
		trap 'sleep 0.3 && touch cleaned; exit' INT
		sleep 1000 &
		echo $! >background
		echo $$ >pid
		while read -r line; do echo "$line" >>lines; done
	END
	open_terminal
	terminal send-keys 'jitprof -o out.folded -- ./reads.sh' Enter
	await test -s pid
	terminal send-keys first Enter
	await grep -q first lines
	terminal send-keys C-z
	await screen_has Stopped
	await is_stopped "$(<pid)"
	terminal send-keys 'fg; echo $? >status' Enter
	await grep -q '^State:.S' "/proc/$(<pid)/status"
	terminal send-keys second Enter
	await grep -q second lines
	terminal send-keys C-c
	await test -s status
	expect_in status '^0$'
	[[ -e cleaned && -e out.folded ]]
	is_gone "$(<background)"
}

test_top_ends_descendants_and_removes_files() {
	compile_waiter
	open_terminal
	terminal send-keys "jitprof top -- sh -c 'sleep 1000 | mono waiter.exe >said'; echo \$? >status" Enter
	await grep -q started said
	[[ $(leftovers) == *perf-* ]]
	terminal send-keys C-c
	await test -s status
	expect_leftovers
	expect_not_in <(cat /proc/[0-9]*/comm) '^(sleep|mono)$'
}
