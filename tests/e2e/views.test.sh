# shellcheck shell=bash
# The views, from recordings and from saved files.

write_small_profile() {
	printf '%s\n' 'app;main;parse;scan 50' 'app;main;parse 10' 'app;main;render;scan 20' 'tool;idle 20' >small.folded
}

report() {
	as_nobody jitprof report "$@" 2>messages || fail "report exited with $?"
}

# expect_hot_loop PATTERN: in the first listing, a loop with such an instruction has 90% of the samples.
expect_hot_loop() {
	local share
	share=$(WANTED=$1 awk 'NR > 1 && /^$/ { exit }
		match($0, /[0-9a-f]+:  /) { n++; at["0x" substr($0, RSTART, RLENGTH - 3)] = n
			sum[n] = sum[n - 1] + ($1 ~ /%$/ ? $1 : 0); if ($0 ~ ENVIRON["WANTED"]) wanted = n }
		/; back$/ { first = at[$(NF - 2)]; s = sum[n] - sum[first - 1]
			if (first && wanted >= first && n - first < 150 && s > best) best = s }
		END { print best + 0 }' listing)
	expect "the loop's share" "$share >= 90"
}

# The first listing's instructions start where objdump's do.
expect_objdump_boundaries() {
	local compared
	awk 'NR > 1 && /^$/ { exit } match($0, /[0-9a-f]+:  /) { print substr($0, RSTART, RLENGTH - 3) }' listing >ours
	objdump --no-show-raw-insn "$@" | sed -n 's/^ *\([0-9a-f]*\):\t.*/\1/p' >theirs
	# After the last return there may be data, which no two disassemblers read alike.
	compared=$(awk 'NR > 1 && /^$/ { exit } /:  / { n++ } /:  ret/ { last = n } END { print last }' listing)
	expect "instructions to compare" "$compared > 10"
	cmp <(head -n "$compared" ours) <(head -n "$compared" theirs)
}

# Takes the bytes of the first listing out of the saved profile.
expect_objdump_boundaries_in_jit_code() {
	local start
	start=$(sed -n 's/^[ 0-9.%>]* \([0-9a-f]\{8,\}\):  .*/\1/p' listing | sed -n 1p)
	gzip -dc out.pb.gz | protoc-c --proto_path="$ROOT/user/format/pprof" --decode=pprof.Profile profile.proto |
		awk -v start="$((0x$start))" '$1 == "start:" { mine = $2 "" == start "" } mine && $1 == "code:" && !done++ { sub(/^ *code: "/, ""); sub(/"$/, ""); print }' >escaped
	# shellcheck disable=SC2059 # The text is printf's escapes.
	printf -- "$(sed 's/%/%%/g' escaped)" >code
	expect_objdump_boundaries -D -z -b binary -m i386:x86-64 --adjust-vma="0x$start" code
}

expect_rise() {
	expect_in tiers.view "wl_[a-z]+[^(]* \(.*($1) [0-9.]+% > .*($2) [0-9.]+%"
}

test_report_gives_what_the_recording_gave() {
	record --asm -o out.pb.gz -f tiers -o out.tiers --split tier,line -- \
		node --no-turbo-inlining /tmp/app/chain.js 2
	report out.pb.gz --split tier,line -f folded | cmp - out.folded
	report out.pb.gz -f tiers | cmp - out.tiers
	report out.folded -f folded | cmp - out.folded
	report out.pb.gz out.pb.gz -o twice.pb.gz --stats twice.json
	expect_in twice.json "\"taken\": $((2 * $(counter taken))),"
}

test_other_tools_files() {
	record -o out.pb.gz -o out.txt -- native chain 200
	report out.pb.gz | cmp - out.txt
	HOME=/tmp/work go tool pprof -proto -output rewritten.pb.gz out.pb.gz 2>/dev/null
	report rewritten.pb.gz -f folded | cmp - out.folded
	report rewritten.pb.gz -o page.html
	printf '\xef\xbb\xbfa;b 1\r\n\r\na;b\t2\r\na;c d 4' | report - -f folded | cmp - <(printf 'a;b 3\na;c d 4\n')
}

test_version_1_file_opens_whole() {
	cp "$ROOT"/tests/saved/version-1.* .
	report version-1.pb.gz --split pid,thread,tier,line,kind -f folded --stats out.json | cmp - version-1.folded
	expect "its counters" "$(counter taken) == $(counter samples) && $(counter taken) > 0"
	report version-1.pb.gz -f asm --function '^hot' >listing
	expect_in listing '^hot /app/a.js:5 \[turbofan\]'
	expect_in listing '99.3% > 10000004:  dec rdi'
	expect_in listing '10000007:  jnz 0x10000004  ; back'
}

test_saved_heap_in_every_view() {
	cp "$ROOT/tests/saved/version-1-heap.pb.gz" heap.pb.gz
	report heap.pb.gz >text
	expect_in text '^Alive: about 220.0 KiB in 880 objects'
	expect_in text '45.5% +45.5% +leak$'
	expect_in text '^The same bytes by class'
	expect_not_in text 'churn|late'
	report heap.pb.gz heap.pb.gz --since +2s --until +6s --focus leak -f folded | cmp - <(echo 'app;main;leak;Entry 81920')
	report heap.pb.gz --value alloc_objects --focus churn -f folded | cmp - <(echo 'app;main;churn;byte[] 8000')
	report heap.pb.gz --ignore lasting -o part.pb.gz
	report part.pb.gz -f lifetimes >lives
	expect_in lives '\+50.0 KiB .* Entry in leak$'
	expect_in lives '750 ms to 1.2 s .* 1.0 s +Session in brief$'
	expect_not_in lives 'lasting'
	report part.pb.gz -f retainers >paths
	expect_in paths '83.3% +100.0 KiB +400 +\+ Cache.KEPT$'
	jitprof diff part.pb.gz heap.pb.gz >changes 2>messages
	expect_in changes '^Total: 120.0 KiB of inuse_space before, 220.0 KiB of inuse_space after$'
	report heap.pb.gz --since +10.01s -o unjudged.pb.gz
	expect_said 'nothing can be told of what is alive'
	! jitprof diff unjudged.pb.gz heap.pb.gz 2>messages || fail "it compared with what is not known"
	expect_said 'BEFORE has no full collection'
	! jitprof report "$ROOT/tests/saved/version-1.pb.gz" -f lifetimes 2>messages || fail "CPU time had lifetimes"
	expect_said 'recorded with -e heap'
	HOME=/tmp/work go tool pprof -top heap.pb.gz >top
	expect_in top '^Type: inuse_space$'
	expect_in top '100kB 45.45% +leak$'
}

test_bad_inputs() {
	cp "$ROOT/tests/saved/version-1.pb.gz" whole
	head -c 300 whole >cut.pb.gz
	gzip -dc <whole >raw
	head -c 700 raw >cut.pb
	{ head -c 200 whole && echo garbage && tail -c +209 whole; } >corrupt.pb.gz
	printf 'a;b 1\na;c\n' >cut.folded
	head -c 100M /dev/zero | gzip -1 >part
	cat part part part part part part part part part part part >huge.gz
	touch empty
	write_small_profile
	expect_refusal 1 'cannot read cut.pb.gz: it is cut short' jitprof report cut.pb.gz
	expect_refusal 1 'cut short or corrupt' jitprof report cut.pb
	expect_refusal 1 'it is (corrupt|cut short)' jitprof report corrupt.pb.gz
	expect_refusal 1 'line 2 does not end in a whole count' jitprof report cut.folded
	expect_refusal 1 'neither pprof nor folded' jitprof report huge.gz
	expect_refusal 1 'it is empty' jitprof report empty
	mkdir none
	expect_refusal 1 'found no profile' jitprof report none
	expect_refusal 1 'it measures samples .* the files before it measure cpu' jitprof report whole small.folded
	expect_refusal 2 'diff needs two files' jitprof diff whole
	expect_refusal 2 'a diff has no pprof format' jitprof diff whole whole -o x.pb.gz
}

test_bad_file_in_a_directory_leaves_no_trace() {
	local status=0
	mkdir files
	printf 'app;kept 1\n' | tee files/1.folded >files/3.folded
	printf 'app;dropped 5\napp;cut' | tee files/0.folded >files/2.folded
	jitprof report files -f folded >out.folded 2>messages || status=$?
	expect "exit status 1" "$status == 1"
	expect_said 'warning: cannot read files/2.folded: line 2'
	cmp out.folded <(echo 'app;kept 2')
}

test_names_stay_text_in_every_view() {
	local name format
	name=$'</script><script>window.ran=1</script><img src=x onerror="window.ran=1"> ]]> <!-- \\ \' \e[31m'
	record --asm -o out.pb.gz -- fake_jit rename $'\e]0;x\a' compile 0 "$name" compile 1 $'JS:*\e[2J /\x01.js:1:1' run 0 300 run 1 50
	for format in text folded tiers asm html; do
		report out.pb.gz --split thread -f "$format" -o - -o also.folded >view
		expect_not_in view $'[\x01\a\e]'
	done
	jitprof diff out.pb.gz out.pb.gz >view 2>&1
	expect_not_in view $'[\x01\a\e]'
}

test_diff_is_by_share() {
	write_small_profile
	printf '%s\n' 'app;main;parse;scan 50' 'app;main;render;scan 150' >after.folded
	jitprof diff small.folded after.folded -o table.txt -o columns.folded 2>messages
	expect_in table.txt '^ +\+30\.0% +70\.0% +100\.0% +\+30\.0% +70\.0% +100\.0%  scan$'
	expect_in table.txt '^ +-20\.0% +20\.0% +0\.0% .* idle$'
	printf '%s\n' 'app;main;parse 20 0' 'app;main;parse;scan 100 50' 'app;main;render;scan 40 150' 'tool;idle 40 0' |
		cmp - columns.folded
}

test_tiers_in_v8() {
	# Debian strips its Node, which leaves an unnamed frame above each builtin.
	use_runtime node24
	record -F 4999 -o out.pb.gz -- node --no-turbo-inlining --no-maglev /tmp/app/chain.js 1.5
	report out.pb.gz -f tiers --depth all >tiers.view
	expect_rise 'interpreter|sparkplug' turbofan
	expect_in tiers.view '%  /tmp/app/chain.js  \(.*turbofan'
	expect_in tiers.view '%    v8::internal::Builtin_TypedArrayPrototypeFill'
	expect_in tiers.view '%    \[(compiler|parser)\]'
	report out.pb.gz -f tiers --depth 0 >tiers.view
	expect_not_in tiers.view '%    [^ ]'
}

test_tiers_stuck_and_recompiled() {
	record -f tiers -o tiers.view -- fake_jit compile 0 'JS:^slow /a.js:1:1' run 0 100 compile 1 'JS:*again /a.js:2:1' run 1 30 \
		compile 2 'JS:*again /a.js:2:1' run 2 30 compile 3 'JS:*again /a.js:2:1' run 3 30
	sed -n '/stayed in a low tier/,$p' tiers.view >end
	expect_in end '%  slow /a.js:1  \(sparkplug'
	expect_not_in end '%  again'
	expect_in end '3x  again /a.js:2 \[turbofan\]'
}

test_tiers_and_asm_in_hotspot() {
	javac -d . /tmp/app/Chain.java
	record -F 4999 --asm -o out.pb.gz -- java -XX:CompileCommand=quiet '-XX:CompileCommand=dontinline,Chain::wl_*' Chain 2
	report out.pb.gz -f tiers >tiers.view
	expect_rise 'interpreter|c1' c2
	report out.pb.gz -f asm --function Chain.wl_leaf >listing
	expect_in listing '^Chain.wl_leaf \[c2\]'
	expect_in listing '; Chain.java:[0-9]+'
	expect_hot_loop xor
	expect_objdump_boundaries_in_jit_code
}

test_tiers_in_bun() {
	use_runtime bun
	BUN_JSC_maximumInliningDepth=1 record -F 4999 -f tiers -o tiers.view -- bun /tmp/app/chain.js 1.5
	expect_rise 'baseline|dfg' ftl
}

test_tiers_in_dotnet() {
	use_dotnet
	compile_csharp Chain
	record -F 4999 -f tiers -o tiers.view -- dotnet chain.dll 2
	expect_rise 'tier0|instrumented' tier1
}

test_asm_in_v8() {
	record --asm -o out.pb.gz -- node --no-turbo-inlining /tmp/app/chain.js 1.5
	report out.pb.gz -f asm --function wl_leaf >listing
	expect_in listing '^wl_leaf /tmp/app/chain.js:4 \[turbofan\]'
	expect_in listing '; /tmp/app/chain.js:6'
	expect_hot_loop 'imul|shl'
	expect_objdump_boundaries_in_jit_code
}

test_asm_in_a_native_library() {
	local size start
	cc -std=gnu11 -D_GNU_SOURCE -O2 -g -fPIC -shared -Dmain=library_main -I"$ROOT" /tmp/app/native.c -o libwork.so
	cc -x c - -o program -L. -lwork -Wl,-rpath,/tmp/work <<<'int library_main(int, char **);
		int main(int count, char **words) { return library_main(count, words); }'
	record -f asm -o listing -o out.pb.gz -- ./program chain 400
	expect_in listing '^wl_leaf \[/tmp/work/libwork.so\]'
	expect_in listing 'call 0x[0-9a-f]+  ; clock_gettime@plt'
	expect_in listing '; .*workload.h:[0-9]+, inlined spin'
	expect_hot_loop 'sub|add|dec'
	read -r start size < <(nm -S libwork.so | awk '$4 == "wl_leaf" { print $1, $2 }')
	expect_objdump_boundaries -d --start-address="0x$start" --stop-address="$((0x$start + 0x$size))" libwork.so
	record -o out.pb.gz -- ./program chain 100
	report out.pb.gz -f asm >listing
	expect_in listing 'no machine code; record with --asm'
}

screen_shows() {
	tmux capture-pane -p >screen
	grep -qE -e "$1" screen
}

screen_lacks() {
	! screen_shows "$1"
}

test_top_in_a_terminal() {
	fake_jit compile 0 $'JS:*hot\e[2J /a.js:1:1' run 0 1000000 &
	export TMUX_TMPDIR=/tmp/work LANG=C.UTF-8 SHELL=/bin/sh
	unset TMUX
	tmux -f /dev/null new-session -d -x 120 -y 30 \
		"echo earlier text; stty -g >before; jitprof top -F 499 -p $!; echo status \$?; stty -g >after; sleep 100"
	await screen_shows "% +turbofan +$! fake_jit +hot\?\[2J /a.js:1"
	tmux send-keys o
	await screen_shows 'Sorted by total'
	tmux send-keys / mai Enter
	await screen_lacks 'a.js'
	await screen_shows 'fake_jit +main$'
	tmux send-keys p
	await screen_shows 'paused'
	tmux send-keys s
	await screen_shows 'Saved jitprof.pb.gz'
	tmux send-keys q
	await screen_shows 'status 0'
	await test -s after
	cmp before after
	expect_in screen 'earlier text'
	expect_not_in screen 'Sorted by'
	report jitprof.pb.gz -f folded >out.folded
	expect_some ';run;hot'
	expect_refusal 1 'top needs a terminal' jitprof top -p $!
}
