# shellcheck shell=bash
# shellcheck disable=SC2016 # Java's class names have dollars in them.
# HotSpot, read from outside with no flags.

# A JVM that is already running tells its inlined leaves only with these.
EXACT=(-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints)

TO_MAIN='^java;[^[][^;]*;([^;]*;)*JavaMain;([^;]*;)*call_stub'
TO_MIDDLE="$TO_MAIN;Chain.main;Chain[$][$]Lambda.applyAsInt;Chain.lambda[$]main[$]0;Chain.wl_outer;Chain.wl_middle"
TO_ZLIB='Chain.wl_native;(java.util.zip.Deflater.deflate;)+java.util.zip.Deflater.deflate(Bytes)+;Java_java_util_zip_Deflater_deflate(Bytes)+;(.*;)?deflate(;|$)'
IN_ZLIB=';deflate(;|$)|longest_match|deflate_slow'

start_java() {
	"$@" >started &
	JAVA=$!
	await grep -q started started
}

# Takes a number of samples, however long that is on a busy machine: record_for TICKS PID ARGUMENT...
record_for() {
	start_recording -F 2999 --buffer 64m "${@:3}"
	await_cpu_time "$2" $(($1 * 10))
	finish_recording
}

# record_java TICKS ARGUMENT...: a JVM that is already running.
record_java() {
	start_java java "${@:2}" 1000
	record_for "$1" "$JAVA" -p "$JAVA"
	kill -KILL "$JAVA"
	wait "$JAVA" 2>/dev/null || true
	rm started
}

# A sample that is cut short, or has no name, counts against the chain.
expect_chain() {
	local right all
	right=$(($(count "$TO_MIDDLE;Chain.wl_leaf(;|\$)") + $(count "$TO_MIDDLE;$TO_ZLIB")))
	all=$(count "Chain.wl_leaf|$IN_ZLIB|^java;\[truncated\];(Chain|\[jit\])")
	expect "enough samples" "$all >= 100"
	expect "99% whole and right" "$right >= $all * 0.99"
	expect_some "$TO_MIDDLE;Chain.wl_leaf" 5
	expect_some "$TO_MIDDLE;$TO_ZLIB" 5
}

is_jdk_8() {
	[[ $(command -v java) == */jdk8/* ]]
}

test_chain_under_each_flag_on_jdk() {
	local flag concurrent=(-XX:+UnlockExperimentalVMOptions -XX:+UseZGC)
	! is_jdk_8 || concurrent=(-XX:+UseConcMarkSweepGC)
	compile_java Chain
	for flag in -Ddefault -Xint -XX:TieredStopAtLevel=1 "${concurrent[*]}" -XX:+UseSerialGC; do
		echo "$flag"
		# shellcheck disable=SC2086 # It may be two words.
		record_java 30 "${EXACT[@]}" $flag Chain
		expect_chain
	done
}

test_from_start_to_exit_on_jdk() {
	compile_java Chain
	record -F 3999 --buffer 64m -- java Chain 1
	expect_chain
	expect_not_in messages 'warning|jcmd'
}

test_in_a_container() {
	local pid
	use_jdk 25
	compile_java Chain
	start_java unshare --pid --fork --kill-child --mount-proc sh -c \
		'mount -t tmpfs private /tmp && cp ./*.class /tmp && cd /tmp &&
		exec setpriv --reuid "$0" --regid "$0" --clear-groups java "$@" Chain 1000' "$NOBODY" "${EXACT[@]}"
	pid=$(pgrep -P "$JAVA")
	record_for 30 "$pid" -p "$pid"
	kill -KILL "$pid"
	rm started
	expect_chain
}

# Prints the stacks in which a frame of Calls, or of what it uses, has the wrong caller.
wrong_calls() {
	awk 'BEGIN {
		split("main:call_stub round:main shapes:round tiny:round exceptions:round math:round " \
			"digest:round search:round deoptimise:round surprise:deoptimise tiny1:tiny tiny2:tiny1 " \
			"tiny3:tiny2 passer:exceptions thrower:passer $Square.area:shapes $Line.area:shapes " \
			"$Dot.area:shapes square:$Square.area java.lang.IllegalStateException.<init>:thrower", pairs, " ")
		for (i in pairs) { split(pairs[i], pair, ":"); caller[pair[1]] = pair[2] }
		within["java.lang.String(Latin1)?.indexOf"] = "search"
		within["java.lang.Math.(sin|log|pow)"] = "math"
		within["[Dd]igest(Base)?\\."] = "digest"
		within["itable|vtable"] = "shapes"
	}
	/Calls\.round|truncated/ || /Calls[.$]/ && !/Calls\.(main|<clinit>)/ || /Calls\.main;Calls/ {
		line = $0
		sub(/ [0-9]+$/, "")
		depth = split($0, frames, ";")
		last = ""
		for (i = 3; i <= depth; i++) {
			name = frames[i]; above = frames[i - 1]
			is_own = sub(/^Calls\.?/, "", name); sub(/^Calls\.?/, "", above)
			is_wrong = name in caller && (is_own || last != "") && above != caller[name] && above !~ /^\[/
			for (pattern in within)
				is_wrong += last == "round" && name ~ pattern
			if (is_wrong) { print line; break }
			if (is_own) last = name
		}
	}' out.folded
}

check_calls() {
	record_java "$@" Calls
	wrong_calls >wrong
	[[ ! -s wrong ]] || fail "wrong callers in: $(sed 's/^.*JavaMain.*;call_stub;Calls.main/main/' wrong)"
	expect_share 99 "$TO_MAIN;Calls.main" '^java;\[truncated\]|Calls[.$]'
}

# With no inlining every call has a prologue, and the excluded methods are reached through adapters.
test_calls_in_each_mode_on_jdk() {
	compile_java Calls
	check_calls 120
	check_calls 120 -XX:-Inline -XX:CompileCommand=quiet -XX:CompileCommand=exclude,Calls::tiny2 \
		-XX:CompileCommand=exclude,Calls::passer
	expect_some 'Calls.tiny[12];I2C/C2I adapters' 1
	check_calls 35 -XX:TieredStopAtLevel=1
	check_calls 35 -Xint
}

INLINING=(-Xbatch -XX:-TieredCompilation -XX:CompileCommand=quiet '-XX:CompileCommand=dontinline,Inlined::early'
	'-XX:CompileCommand=dontinline,Inlined::late' '-XX:CompileCommand=dontinline,Inlined::alone')

test_inlined_leaves_are_marked_until_precise_on_jdk() {
	compile_java Inlined
	start_with_input java "${INLINING[@]}" Inlined
	JAVA=$TARGET
	record_for 30 "$JAVA" -p "$JAVA" --split line
	expect_share 60 'Inlined.early( \[Inlined.java\])?;\[inlined\]' Inlined.early
	expect_some 'Inlined.alone'
	expect_not_in out.folded 'Inlined.alone[^;]*;\[inlined\]'
	expect_said 'hint: .*--precise'
	jitprof doctor -p "$JAVA" >findings
	expect_in findings '^inlining .*--precise'
	start_recording -F 2999 --buffer 64m -p "$JAVA" --precise
	await has_precision
	echo >&3
	wait "$JAVA"
	finish_recording
	expect_share 60 'Inlined.late;Inlined.divide' Inlined.late
	expect_share 60 'Inlined.early;\[inlined\]' Inlined.early
}

has_precision() {
	jitprof doctor -p "$JAVA" | grep '^inlining  *ok'
}

test_a_started_jvm_is_precise_and_says_nothing_of_it_on_jdk() {
	local script='echo | java "$@" Inlined >output 2>&1'
	compile_java Inlined
	record -- sh -c "$script" sh "${INLINING[@]}"
	expect_share 60 'Inlined.late;Inlined.divide' Inlined.late
	[[ $(<output) == started ]] || fail "its output changed: $(<output)"
	record -- sh -c "$script" sh "${INLINING[@]}" -XX:+UnlockDiagnosticVMOptions -XX:-DebugNonSafepoints
	expect_share 60 'Inlined.late;\[inlined\]' Inlined.late
}

# The recorder is stopped for a while, so that the methods of those samples have been replaced.
test_redefined_methods_lend_no_name_on_jdk() {
	compile_java Redefine
	printf 'Premain-Class: Redefine\nCan-Redefine-Classes: true\n' >manifest
	jar cfm agent.jar manifest Redefine.class
	start_java java -Xmx32m -javaagent:agent.jar -cp . Redefine
	start_recording -F 2999 --buffer 64m -p "$JAVA"
	await_cpu_time "$JAVA" 500
	kill -STOP "$RECORDER"
	await_cpu_time "$JAVA" 500
	kill -CONT "$RECORDER"
	await_cpu_time "$JAVA" 500
	finish_recording
	kill -KILL "$JAVA"
	rm started
	grep -P 'main;Twins\.(?!all)|all;Twins\.(?!outer)|outer(\d);Twins\.(?!inner\1)|inner\d;Twins' out.folded >wrong || true
	[[ ! -s wrong ]] || fail "wrong names in: $(cat wrong)"
	expect_some 'Redefine.main;Twins.all'
	expect "samples that were read too late" "$(counter ambiguous) >= 20"
}

# A JDK whose tables lack a field: a copy of libjvm with one letter changed, and links to the rest.
make_unknown_jdk() {
	local home offset
	home=$(dirname "$(dirname "$(realpath "$(command -v java)")")")
	cp -rs "$home" jdk
	cp --remove-destination "$home/bin/java" jdk/bin
	cp --remove-destination "$home/lib/libjli.so" jdk/lib
	cp --remove-destination "$home/lib/server/libjvm.so" jdk/lib/server
	grep -abo _orig_pc_offset jdk/lib/server/libjvm.so | while IFS=: read -r offset _; do
		printf X | dd of=jdk/lib/server/libjvm.so bs=1 seek=$((offset + 1)) conv=notrunc status=none
	done
}

test_unknown_layout_falls_back_to_the_perf_map() {
	use_jdk 17
	compile_java Chain
	make_unknown_jdk
	record -F 1999 -- jdk/bin/java Chain 1
	expect_some '\[jit\]'
	expect_said "hint: java.*layout is not known: it has no nmethod::_orig_pc_offset; run jcmd PID Compiler.perfmap"
	record -F 2999 -- jdk/bin/java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit Chain 2
	expect_share 95 'JavaMain;.*Chain.wl_leaf' Chain.wl_leaf
	start_java jdk/bin/java -XX:+PreserveFramePointer Chain 1000
	start_recording -F 999 -p "$JAVA"
	await_cpu_time "$JAVA" 700
	jcmd "$JAVA" Compiler.perfmap
	finish_recording
	expect_share 95 'JavaMain;.*Chain.wl_leaf' Chain.wl_leaf
}

test_virtual_threads_on_jdk_from_21() {
	local carrier='^java;[^[][^;]*;.*ForkJoinWorkerThread.run;.*Continuation.enterSpecial;.*VirtualThread.run;(.*;)?'
	compile_java Virtual
	record -F 3999 --buffer 64m -- java Virtual 2
	expect_share 99 "${carrier}Virtual[$][$]Lambda.run;Virtual.stays;Virtual.wl_leaf" 'Virtual.stays;Virtual.wl_leaf'
	expect_share 99 "${carrier}Virtual.lambda[^;]*;(Virtual.descend;)+Virtual.yields;Virtual.wl_leaf" 'Virtual.yields;Virtual.wl_leaf'
	expect_share 99 'Virtual.(stays|yields);Virtual.wl_leaf' Virtual.wl_leaf
	expect_depth 201 Virtual.descend Virtual.yields
}

# expect_depth COUNT FRAME MARKER: no whole stack with the marker has lost or doubled a frame.
expect_depth() {
	awk -v wanted="$1" -v frame="$2;" -v marker=";$3" \
		'index($0, marker) && !/truncated|\[jit\]/ && gsub(frame, "&") != wanted' out.folded >wrong
	[[ ! -s wrong ]] || fail "not $1 times $2 in: $(head -n 1 wrong)"
}

test_a_server_on_virtual_threads() {
	use_jdk 25
	compile_java Server
	start_java java -Xmx32m Server
	record_for 250 "$JAVA" -p "$JAVA" -F 999
	kill -KILL "$JAVA"
	rm started
	expect "99% whole and named" "$(count '\[(truncated|jit|missing frames)\]') <= $(count .) / 100"
	expect_share 99 'ForkJoinWorkerThread.run;.*Continuation.enter;.*Server.handle;(Server.filter;)+Server.query' Server.query
	expect_depth 81 Server.filter Server.query
}

unloaded_count() {
	grep -ci 'unloading class Gen' unloaded || true
}

has_unloaded() {
	(($(unloaded_count) >= $1))
}

await_unloading() {
	await has_unloaded $(($(unloaded_count) + 16))
}

# The recorder is stopped twice, so that what a sample points to is gone or reused when it is read.
test_unloaded_classes_lend_no_name_on_jdk() {
	local digit
	compile_java Unload
	: >unloaded
	start_recording -F 999 --buffer 64m -- \
		java -XX:ReservedCodeCacheSize=4m -Xmx32m -verbose:class Unload 1000 >>unloaded
	await_unloading
	for _ in 1 2; do
		await_unloading
		kill -STOP "$RECORDER"
		await_unloading
		kill -CONT "$RECORDER"
	done
	await_unloading
	finish_recording
	for digit in 0 1 2 3; do
		grep -E "via$digit;(.*;)?Gen[^$digit]_|Gen${digit}_[0-9]+.spin[^$digit]" out.folded || true
	done >wrong
	sed -E '/applyAsInt;Gen[0-9]/!d; /;(Gen[0-9_]+)\.applyAsInt;\1\.spin/d' out.folded >>wrong
	[[ ! -s wrong ]] || fail "wrong names in: $(cat wrong)"
	expect_some 'Unload.main;Unload.via[0-3];Gen[0-9_]+.applyAsInt;Gen[0-9_]+.spin'
	expect "samples that were read too late" "$(counter ambiguous) >= 20"
	expect_not_in messages jcmd
	grep ' samples, ' messages
}

test_javac_in_matrix() {
	local sources=$RUNTIMES/jdk21/lib/jvm/lib/src.zip
	use_jdk 21
	jar xf "$sources" java.xml
	find java.xml -name '*.java' ! -name module-info.java >files
	record -F 499 -- javac -nowarn -proc:none --patch-module java.xml=java.xml -d classes @files
	cat messages
	expect_share 99 '^javac;[^[]'
	expect "99% named" "$(count '\[(jit|ambiguous|unknown)\]') <= $(count .) / 100"
	expect_share 99 '^javac;[^[].*;call_stub;com.sun.tools.javac.Main.main(;|$)' \
		';(com\.sun|java|jdk|sun)\.[a-z]|\[jit\]|truncated.*([Ss]tub|Blob|adapters|chunks)'
}
