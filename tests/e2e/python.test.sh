# shellcheck shell=bash
# CPython's frames, read with no switch.

unset PYTHONPERFSUPPORT PYTHON_JIT
export PYTHONDONTWRITEBYTECODE=1

IN_C='(;[^; ]+)*'
FROM_START='^[^;]+;_start;__libc_start_main.*'

# chain FILE FUNCTION...: a pattern for those Python frames, with only C frames between them.
chain() {
	local function pattern=
	for function in "${@:2}"; do
		pattern+="${pattern:+$IN_C};$function /tmp/app/$1"
	done
	echo "$pattern"
}

# record_cpu MILLISECONDS [OPTION...]: records TARGET for that much of its CPU time, and kills it.
record_cpu() {
	start_recording -F 999 -p "$TARGET" "${@:2}"
	await_cpu_time "$TARGET" "$1"
	finish_recording
	kill_target
}

# record_varied MODE [OPTION...]
record_varied() {
	# shellcheck disable=SC2086 # A mode may have an argument.
	start_with_input python3 /tmp/app/varied.py $1
	record_cpu "${CPU:-500}" "${@:2}"
}

expect_no_flaws() {
	expect "99% whole and named" "$(counter truncated) + $(counter unnamed) <= $(counter samples) / 100"
	expect_not_in messages hint
}

# known_chain PYTHON [OPTION...]
known_chain() {
	"$@" /tmp/app/chain.py 100 &
	TARGET=$!
	await has_used "$TARGET" 200
	jitprof doctor -p "$TARGET" >report
	record_cpu 500 -o out.pb.gz
	expect_share 99 "$FROM_START$(chain chain.py '<module>')"
	expect_share 99 "$FROM_START$(chain chain.py '<module>' wl_outer wl_middle 'wl_(leaf|native)')$IN_C\$" ';wl_(leaf|native) '
	expect_share 90 ';wl_(leaf|native) '
	expect_share 99 "$(chain chain.py wl_middle wl_native)$IN_C;adler32" ';adler32'
	expect_some "$(chain chain.py wl_leaf)" 50
	expect_none 'wl_(outer|middle).*wl_outer|wl_(leaf|native).*wl_'
}

test_known_chain_and_lines_on_python() {
	known_chain python3
	expect_no_flaws
	expect_in report '^names +ok'
	jitprof report out.pb.gz --split line -o out.folded
	expect_share 99 'chain.py:31\].*;wl_outer [^;]*:25\].*;wl_middle [^;]*:21\]' ';wl_(leaf|native) '
	expect_share 99 ';wl_leaf [^;]*:(9|1[0-3])\]' ';wl_leaf '
	expect_share 99 ';wl_native [^;]*:17\]' ';adler32'
}

expect_mixed_chains() {
	CPU=1500 record_varied mixed
	expect_no_flaws
	expect_share 99 "$(chain varied.py mixed generators relay produce)" ';produce '
	expect_share 99 "$(chain varied.py mixed tasks);.*_run [^;]*events.py$IN_C$(chain varied.py outer_task inner_task)" ';inner_task '
	expect_share 99 "$(chain varied.py mixed callback);.*;qsort.*$(chain varied.py compare)" ';compare '
	expect_share 99 "$(chain varied.py mixed '(Größe\.)?__init__' '(Größe\.)?计算')" 计算
	expect_share 99 "$(chain varied.py mixed without_gil)$IN_C;adler32" ';adler32'
}

test_generators_tasks_and_callbacks_on_python() {
	expect_mixed_chains
}

# The number in a function's name tells its file, its line and the function that it calls.
expect_right_names_under_churn() {
	CPU=1000 record_varied churn --split line
	expect_some ';made_[0-9]+ file_' 100
	expect "no wrong name" "$(awk '/;made_/ {
		match($0, /;made_[^;]*/); split(substr($0, RSTART, RLENGTH), part, /[^0-9]+/); number = part[2]
		callee = "by_" substr("abc", number % 3 + 1, 1)
		line = part[5] == "" ? number % 7 + 2 : part[5]
		if (part[3] != number || ($0 ~ /;by_/ && $0 !~ callee) || line < number % 7 + 2 || line > number % 7 + 3) wrong += $NF
	} END { print wrong + 0 }' out.folded) == 0"
	expect_no_flaws
}

test_freed_code_gets_no_wrong_name_on_python() {
	expect_right_names_under_churn
}

test_strings_that_are_run_keep_their_own_lines() {
	use_python 39
	CPU=300 record_varied strings --split line
	expect_some '<string>.*;by_' 100
	expect_none '<string>:[^2]\].*;by_a|<string>:[^3]\].*;by_b|<string>:[^4]\].*;by_c'
}

test_a_greenlet_has_its_own_root() {
	start_with_input /usr/bin/python3 /tmp/app/greenlets.py
	record_cpu 300
	expect_share 99 "^python3;[^;]*inner_bootstrap$IN_C$(chain greenlets.py guest spin)" ';guest .*;spin '
	expect_share 99 "^python3;[^;]*inner_bootstrap$IN_C$(chain greenlets.py host give_way spin)" ';host .*;spin '
}

expect_waits_told_apart() {
	record_varied threads -e wall --split state
	expect_share 99 "$(chain varied.py sleeper)$IN_C;[^;]*(nanosleep|select)" ';sleeper '
	expect_share 99 "$(chain varied.py reader)$IN_C;[^;]*read" ';reader '
	expect_none ';(sleeper|reader) .*GIL'
	expect_share 95 "_rival .*$(chain varied.py hot)(;.*)?;\[waiting for the GIL\];" 'sleeping.*_rival |_rival .*sleeping'
}

test_waits_for_the_gil_and_for_io_differ_on_python() {
	expect_waits_told_apart
}

test_debians_stripped_python() {
	PATH=/tmp/bin:/usr/bin:$PATH
	known_chain python3
	expect_no_flaws
	expect_right_names_under_churn
	expect_waits_told_apart
}

test_library_in_another_program() {
	echo '#include <Python.h>
		int main(int count, char **words) { return Py_BytesMain(count, words); }' >host.c
	# shellcheck disable=SC2046 # One option to a word.
	cc -o host host.c $(/usr/bin/python3-config --includes --ldflags --embed)
	known_chain ./host
	expect_no_flaws
}

test_free_threading() {
	use_python 314t
	expect_right_names_under_churn
	record_varied threads --split line
	expect_share 99 '_rival [^;]*\].*;hot [^;]*\].*;spin [^;]*:(19|2[0-3])\]' ';spin '
	expect_some ';first_rival '
	expect_some ';second_rival '
}

test_jit_on_python_from_313() {
	PYTHON_JIT=1 record_varied hot --split tier,line
	expect_no_flaws
	expect_share 90 ';hot [^;]*:[0-9]+\] \[interpreter\];spin /tmp/app/varied.py \[jit\]'
	PYTHON_JIT=1 record -F 999 --split tier -- python3 -m tabnanny /usr/lib/python3.*/{asyncio,email,xml,unittest}
	expect "99% whole" "$(counter truncated) <= $(counter samples) / 100"
}

test_perf_map_gives_no_frame_twice() {
	use_python 315
	known_chain python3 -X perf
	expect_no_flaws
	expect_none 'wl_middle.*wl_middle|\[jit\]'
}

test_children_that_live_for_moments_are_named() {
	use_python 315
	start_with_input python3 /tmp/app/varied.py forks
	record -F 199 -d 2 -p "$TARGET"
	expect_share 99 "$(chain varied.py forks worker)" '_PyLong|;worker '
}

test_chain_deeper_than_the_plan_follows_is_marked() {
	use_python 315
	record_varied 'deep 900'
	expect_no_flaws
	expect "all 901 frames" "$(head -n 1 out.folded | grep -o ';descend ' | wc -l) == 901"
	record_varied 'deep 9000'
	expect_share 99 "^python3;\[truncated\]$(chain varied.py descend descend)"
	expect_said 'hint: .*deeper than jitprof follows'
}

# A copy of Python says that it is 3.99. Its perf map still names it.
test_unknown_version_is_refused() {
	use_python 315
	cp -L "$(command -v python3)" future
	printf '\x63' | dd of=future bs=1 conv=notrunc status=none \
		seek=$((0x$(objdump -h future | awk '$2 == ".PyRuntime" { print $6 }') + 10))
	export PYTHONHOME=$RUNTIMES/python315 LD_LIBRARY_PATH=$RUNTIMES/python315/lib
	./future /tmp/app/chain.py 100 &
	TARGET=$!
	unset LD_LIBRARY_PATH
	await has_used "$TARGET" 200
	record_cpu 200
	expect_none wl_
	expect "all counted as unnamed" "$(counter unnamed_interpreted) == $(counter samples)"
	expect_said 'hint: .*Python 3.99 is a version that jitprof does not know; .*-X perf'
	known_chain env LD_LIBRARY_PATH="$PYTHONHOME/lib" ./future -X perf
}

test_whole_machine_takes_python() {
	use_python 315
	start_with_input python3 /tmp/app/varied.py hot
	start_recording -a -F 999
	await_cpu_time "$TARGET" 500
	finish_recording
	expect_share 90 "$(chain varied.py hot spin)" '^python3;'
}
