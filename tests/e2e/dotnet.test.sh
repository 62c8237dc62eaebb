# shellcheck shell=bash
# .NET, read from outside with no switch.

# Most of libc's functions have names only where its debug file is installed.
MEMSET='(__memset[^;]*|libc\.so\.6\+0x[0-9a-f]+)'
TO_MAIN='^[^;]+;[^;]+;__libc_start_main[^;]*;.*;Chain::Main'
SHAPES='Shop\.Shapes::'
unset "${!DOTNET_@}" TMPDIR

# Starts TARGET, and lets it use this many milliseconds of CPU.
warm_up() {
	"${@:2}" >/dev/null &
	TARGET=$!
	disown
	await has_used "$TARGET" "$1"
}

# record_target MILLISECONDS OPTION...: records that much of TARGET's CPU time.
record_target() {
	start_recording -F 999 -p "$TARGET" "${@:2}"
	await_cpu_time "$TARGET" "$1"
	finish_recording
}

# Frames may be missing, but none is there twice, or under a function that it calls.
expect_true_order() {
	expect_none 'wl_(leaf|native)[^;]*;(.*;)?[^;]*wl_(outer|middle)|wl_middle[^;]*;(.*;)?[^;]*wl_(outer|middle)'
	expect_none 'wl_outer[^;]*;(.*;)?[^;]*wl_outer|wl_(leaf|native)[^;]*;(.*;)?[^;]*wl_(leaf|native)'
	expect_none 'Chain::Main;.*Chain::Main'
}

expect_chain() {
	local callers="$TO_MAIN;Chain::wl_outer;Chain::wl_middle"
	expect_share 95 "$callers;Chain::wl_(leaf|native)(;|\$)"
	expect_share "$1" "$callers;Chain::wl_leaf(;|\$)" wl_leaf
	expect_share "$1" "$callers;Chain::wl_native;$MEMSET\$" ";$MEMSET\$"
	expect_true_order
}

line_of() {
	grep -n "the line of $1" /tmp/app/Shapes.cs | cut -d : -f 1
}

test_known_chain_with_diagnostics_off_on_dotnet() {
	compile_csharp Chain
	warm_up 400 env DOTNET_EnableDiagnostics=0 dotnet chain.dll 100
	# The compiler takes about 20 ms of this.
	record_target 1500
	expect_chain 99
	expect_not_in messages 'hint|warning'
	jitprof doctor -p "$TARGET" >report
	expect_in report '^runtime +dotnet'
	expect_not_in report '^hint'
	kill -KILL "$TARGET"

	# Only on-stack replacement can optimise a method that never returns.
	warm_up 300 dotnet chain.dll 100 forever
	record_target 300 -o out.pb.gz
	expect_share 99 "$TO_MAIN;Chain::wl_forever(;Chain::wl_outer|\$)" 'Chain::.*[^]]$'
	expect_none 'wl_forever;.*wl_forever'
	expect_true_order
	[[ $(dotnet --list-runtimes) == *'App 8.'* ]] && return
	jitprof report out.pb.gz --split tier -f folded >out.folded
	expect_share 99 'wl_forever \[tier1\]' wl_forever
}

test_each_kind_of_code_has_its_name_and_line_on_dotnet() {
	local pdb=portable
	[[ $(dotnet --list-runtimes) != *'App 8.'* ]] || pdb=embedded
	compile_csharp Shapes -debug:$pdb
	# The threshold keeps the framework precompiled for as long as the test runs.
	warm_up 300 env DOTNET_TC_CallCountThreshold=ffff \
		dotnet shapes.dll chains 100
	record_target 1000 -o out.pb.gz
	sed -i 's/ \/tmp\/app\/Shapes.cs:[0-9]*//g' out.folded
	local main="^dotnet;.*;${SHAPES}Main" spin=";${SHAPES}wl_spin"
	expect_share 99 "$main;Shop\.Box\`1\+Lid\[System\.Collections\.Generic\.KeyValuePair\`2\[System\.Int32,System\.Int64\]\]::wl_generic$spin" 'wl_generic;.*wl_spin'
	expect_share 99 "$main;${SHAPES}wl_pinvoke;(dynamicClass::IL_STUB[^;]*;)?qsort.*;${SHAPES}wl_callback$spin" 'wl_callback;.*wl_spin'
	expect_share 99 "$main;${SHAPES}wl_resume;.*::RunContinuations;.*;${SHAPES}wl_async$spin" 'wl_async;.*wl_spin'
	expect_share 99 "$main;${SHAPES}wl_framework;System\.Collections\.Generic\.List\`1\[System\.__Canon\]::RemoveAll;Shop\.Shapes\+<>c::<wl_framework>b__[0-9_]+;${SHAPES}wl_match$spin" 'wl_match;.*wl_spin'
	expect_share 99 "$main;${SHAPES}wl_catch;.*;${SHAPES}wl_catch$spin" 'wl_catch;.*wl_spin'
	# A dynamic method has no name in the samples from before it was first read.
	expect_share 99 "$main;(dynamicClass::wl_emitted|\[unread\]);${SHAPES}wl_fromA$spin" 'wl_fromA;.*wl_spin'
	expect_some "wl_emitted;${SHAPES}wl_fromA"

	jitprof report out.pb.gz --split tier,line -f folded >out.folded
	expect_share 99 '::RemoveAll \[precompiled\]' RemoveAll
	expect_share 99 "wl_async [^;]*Shapes.cs:$(line_of wl_async)\][^;]*;${SHAPES}wl_spin" 'wl_async[^;]*;[^;]*wl_spin'
	expect_share 95 "wl_spin [^;]*Shapes.cs:$(line_of wl_spin)\]" wl_spin
}

test_code_that_is_freed_never_has_anothers_name_on_dotnet() {
	local letter
	compile_csharp Shapes
	warm_up 300 dotnet shapes.dll churn 100
	start_recording -F 999 -p "$TARGET"
	await_cpu_time "$TARGET" 1500
	finish_recording
	expect_some 'wl_emitted[ABC]'
	expect_some 'wl_plugin[ABC]'
	for letter in A B C; do
		expect_none "wl_emitted${letter}[0-9]+;${SHAPES}wl_(from[^$letter]|spin)|wl_to$letter;[^;]*wl_(plugin[^$letter]|emitted|from)"
	done
	expect_none "wl_plugin.;${SHAPES}wl_from|wl_generation;${SHAPES}wl_plugin|;stub[^;]*;Shop"
}

test_a_started_command_gets_no_switch() {
	use_dotnet
	compile_csharp Chain
	record -- sh -c 'env >seen && dotnet chain.dll 1 && ls /tmp >files'
	expect_not_in seen DOTNET_
	expect_not_in files '^(perf|jit)-'
	# From its start, the methods pass through every tier.
	expect_share 99 ';Chain::Main;Chain::wl_outer;Chain::wl_middle;Chain::wl_(leaf|native)' 'wl_(leaf|native)'
	expect_true_order
}

# Attaches to the compiler as it waits for its source, and records it to its end.
record_compiler() {
	mkfifo source
	dotnet "$DOTNET"/sdk/*/Roslyn/bincore/csc.dll -nologo -noconfig -out:again.dll \
		-r:"$(echo "$DOTNET"/shared/Microsoft.NETCore.App/*)"/System.{Private.CoreLib,Runtime}.dll - <source &
	TARGET=$!
	exec 3>source
	# More than a pipe holds, so the compiler has started when this ends.
	printf '%200000s' '' >&3
	start_recording -F 499 -p "$TARGET" 3>&-
	cat /tmp/app/Chain.cs >&3
	exec 3>&-
	wait "$TARGET"
	finish_recording
}

# disguise_version PREFIX OTHER: makes the runtime that is in use tell another version.
disguise_version() {
	local library=("$DOTNET"/shared/Microsoft.NETCore.App/*/libcoreclr.so)
	LC_ALL=C sed "s/@(#)Version $1/@(#)Version $2/g" "${library[0]}" >unknown.so
	mount --bind unknown.so "${library[0]}"
}

test_the_map_of_an_unknown_version_leaves_precompiled_code_unlisted() {
	use_dotnet
	disguise_version 10.0 99.0
	DOTNET_PerfMapEnabled=3 DOTNET_PerfMapStubGranularity=2 record_compiler
	expect 'unlisted code to be counted' "$(counter unnamed_unlisted) + 0 >= $(counter samples) / 5"
	expect_said 'hint: dotnet.*start .NET with DOTNET_PerfMapEnabled=1'
}

test_the_compiler_is_whole_and_named_when_attached_to() {
	use_dotnet
	record_compiler
	# The last samples may be read after the process has gone.
	expect_share 95 '^[^;]*;[^[][^;]*;[^[]*Program::Main;.*CommonCompiler::Run;' CommonCompiler::
	expect_some 'CSharpCompilation::'
}

test_a_single_file_app_is_read() {
	use_dotnet
	compile_csharp Chain
	local model=("$RUNTIMES"/dotnet/lib/dotnet/sdk/*/Microsoft.NET.HostModel.dll)
	cp "${model[0]}" .
	compile_csharp Bundle -r:Microsoft.NET.HostModel.dll -r:"$(echo "$DOTNET"/shared/Microsoft.NETCore.App/*/System.Collections.dll)"
	dotnet bundle.dll "$RUNTIMES"/dotnet/lib/dotnet/packs/*.Host.*/*/runtimes/*/native/singlefilehost chain
	warm_up 1200 env DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 single/chain 100
	record_target 500
	expect_chain 99
}

test_an_unknown_version_is_refused_and_served_by_its_map() {
	use_dotnet 8
	compile_csharp Chain
	disguise_version 8.0 8.7
	warm_up 400 dotnet chain.dll 100
	record_target 200
	expect_none 'Chain::'
	expect_said 'hint: dotnet, pid [0-9]+: .*this .NET 8\.7 is a version that jitprof does not know; .*DOTNET_PerfMapEnabled=1'
	expect 'its samples to be counted' "$(counter unnamed_no_table) >= 20"
	expect_not_in messages 'Mono|Python'
	[[ ! -e /tmp/perf-$TARGET.map ]] || fail "it was asked for its map"

	record_target 600 --enable-maps
	expect_share 95 ';Chain::wl_outer;Chain::wl_middle;Chain::wl_(leaf|native)'
	kill -KILL "$TARGET"

	warm_up 200 env DOTNET_EnableDiagnostics=0 dotnet chain.dll 100
	sleep 1
	record_target 100 --enable-maps
	expect_said 'cannot reach its diagnostics socket'
}

test_a_map_is_not_asked_for_where_that_can_deadlock() {
	use_dotnet
	compile_csharp Chain
	warm_up 200 dotnet chain.dll 100
	sleep 1
	record_target 100 --enable-maps
	expect_said 'not asked for its perf map, which can deadlock'
	[[ ! -e /tmp/perf-$TARGET.map ]] || fail "it was asked for its map"
	kill -KILL "$TARGET"

	warm_up 400 env DOTNET_PerfMapStubGranularity=2 dotnet chain.dll 100
	record_target 500 --enable-maps
	await grep -q Chain::Main /tmp/perf-"$TARGET".map
	expect_not_in /tmp/perf-"$TARGET".map ReportStubBlock
	expect_share 99 "$TO_MAIN;Chain::wl_outer;Chain::wl_middle;Chain::wl_leaf" wl_leaf
	expect_not_in messages 'hint|warning'
}
