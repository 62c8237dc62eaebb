# shellcheck shell=bash
# jitprof resolve, and the installed library.

write_map() {
	printf '%s\n' '1226b6506000 1000 JS:*go /app/a.js:5:17' '38852ffd4800 100 older' \
		'38852ffd4850 10 newer;name' 'ffffffffff600000 10 highest' >map
}

# expect_filtered TABLE IN OUT
expect_filtered() {
	local got
	got=$(printf '%s\n' "$2" | as_nobody jitprof resolve "$1")
	[[ $got == "$3" ]] || fail "expected '$3', but got '$got'"
}

test_addresses() {
	local status=0
	write_map
	jitprof resolve map 0x38852ffd485a 38852FFD4860 >out
	expect_in out '^0x38852ffd485a  start 0x38852ffd4850  size 0x10  offset 0xa  newer;name$'
	expect_in out '^0x38852ffd4860  start 0x38852ffd4800  size 0x100  offset 0x60  older$'
	jitprof resolve --json map ffffffffff60000f 38852ffd4900 >out.json || status=$?
	expect "an unknown address to fail" "$status == 1"
	node -e 'const [a, b] = require("./out.json");
		assert.deepEqual(a, { address: "0xffffffffff60000f", symbol: "highest", start: "0xffffffffff600000", size: 16, offset: 15 });
		assert.equal(b.symbol, null)'
	expect_refusal 2 "'xyz' is not an address" jitprof resolve map xyz
}

test_backtrace_forms() {
	local go='JS:*go /app/a.js:5:17' same
	write_map
	expect_filtered map '#5  0x00001226b65063ae in 0x1226b65063ae ()' "#5  0x00001226b65063ae in $go ()"
	expect_filtered map '#5  0x00001226b65063ae in ?? ()' "#5  0x00001226b65063ae in $go ()"
	expect_filtered map '12.0ms   17.3%,0, ,    0x38852ffd4800' '12.0ms   17.3%,0, ,    older'
	expect_filtered map '1.20 s  100.0%,0, ,  0x38852ffd4800' '1.20 s  100.0%,0, ,  older'
	expect_filtered map '    #0 0x38852ffd4800  (<unknown module>)' '    #0 0x38852ffd4800 older  (<unknown module>)'
	expect_filtered map $'0x38852ffd4800,0xFFFFFFFFFF600000 0x1\r' $'0x38852ffd4800 older,0xFFFFFFFFFF600000 highest 0x1\r'
	expect_filtered map $'\t38852ffd4800 [unknown] ([unknown])' $'\t38852ffd4800 older ([unknown])'
	expect_filtered map 'node;38852ffd4800;add;0x38852ffd4850 12' 'node;older;add;newer:name 12'
	for same in 'lib.so+0x38852ffd4800' '38852ffd4800 [unknown] (/usr/bin/node)' '0x38852ffd4900' \
		'0x1ffffffffff600000' 'x0x38852ffd4800' '38852ffd4800 alone'; do
		expect_filtered map "$same" "$same"
	done
	printf 'a\0\xff\r\n\nno line end' >bytes
	jitprof resolve map <bytes >filtered
	cmp filtered bytes
}

test_names_stay_text() {
	printf '1000 10 \033[2Jbell\a\n' >map
	expect_filtered map 0x1000 '0x1000 ?[2Jbell?'
}

test_orc_table() {
	printf '%s\n' '500 early' '"app.o"' '0x10003f00 main' 'not a symbol' '10003e00 helper' '"lib.o"' \
		'0x200000000 far' >orc
	expect_filtered orc '3  lli  0x10003f14' '3  lli  0x10003f14 main + 20 (app.o)'
	expect_filtered orc '4 10003e00' '4 10003e00 helper (app.o)'
	expect_filtered orc '5 0x501' '5 0x501 early + 1 (<unidentified>)'
	expect_filtered orc '6 0x27fffffff' '6 0x27fffffff far + 2147483647 (lib.o)'
	expect_filtered orc '7 0x280000000' '7 0x280000000'
	expect_filtered orc '0x10003f14 not last' '0x10003f14 not last'
}

test_jitdump() {
	fake_jit dump dump compile 0 first compile 0 second
	expect_filtered dump 0x10000001 '0x10000001 second'
}

test_maps_as_people_save_them() {
	local variant
	printf '1a00 10 first one\n2b00 1f last\n' >clean
	sed 's/$/\r/' clean >crlf
	printf '\xef\xbb\xbf' | cat - clean >bom
	sed G clean >blank
	sed 's/ /\t/; s/ /\t/' clean >tabbed
	printf '0X1A00 10 first one\n2B00 1F last\n' >upper
	head -c -1 clean >unended
	jitprof resolve clean 1a0f 2b1e >expected
	for variant in crlf bom blank tabbed upper unended; do
		jitprof resolve "$variant" 1a0f 2b1e | cmp - expected
	done
	jitprof resolve <(cat clean) 1a0f 2b1e | cmp - expected
	echo 'no map here' >prose
	iconv -t utf-16 clean >wide
	touch empty
	expect_refusal 1 'no usable line' jitprof resolve prose 1
	expect_refusal 1 'no usable line' jitprof resolve empty 1
	expect_refusal 1 'UTF-16' jitprof resolve wide 1
	expect_refusal 1 'No such file' jitprof resolve missing 1
}

test_pid_live_and_gone() {
	local pid main
	fake_jit compile 0 generated sleep 100000 &
	pid=$!
	await test -s /tmp/perf-$pid.map
	main=$((0x$(grep -m1 fake_jit /proc/$pid/maps | cut -d- -f1) + 0x$(nm /tmp/bin/fake_jit | sed -n 's/ T main$//p')))
	jitprof resolve $pid 10000002 "$(printf %x $((main + 1)))" >out
	expect_in out 'offset 0x2  generated$'
	expect_in out 'offset 0x1  main$'
	kill $pid
	wait $pid || true
	expect_filtered $pid 0x10000002 '0x10000002 generated'
	expect_refusal 1 'has left no /tmp/perf-99999.map' jitprof resolve 99999 1
}

test_filter_streams_and_follows_the_table() {
	echo '1000 10 first' >map
	mkfifo input
	jitprof resolve map <input >out &
	exec 3>input
	echo 0x1000 >&3
	await grep -q first out
	echo '2000 10 second' >>map
	echo 0x2000 >&3
	await grep -q second out
}

test_gdb_backtrace_through_node() {
	local tries
	node --perf-basic-prof --no-turbo-inlining /tmp/app/chain.js 100 &
	await grep -q '\*wl_outer' /tmp/perf-$!.map
	# Only a stop inside the chain has its frames.
	for tries in 1 2 3 4 5; do
		gdb -nx -batch -p $! -ex bt 2>/dev/null >backtrace
		jitprof resolve $! <backtrace >named
		! grep -q wl_outer named || break
	done
	echo "stopped $tries times"
	expect_not_in backtrace wl_outer
	expect_in named '^#[0-9]+ +0x[0-9a-f]+ in JS:.wl_outer /tmp/app/chain.js:18:18 \(\)$'
}

test_perf_script_of_node() {
	perf record -q -e cpu-clock -g -o perf.data -- \
		node --perf-basic-prof --interpreted-frames-native-stack --no-turbo-inlining /tmp/app/chain.js 1
	mv /tmp/perf-*.map map
	perf script -i perf.data >bare 2>/dev/null
	jitprof resolve map <bare >named
	expect_not_in bare wl_outer
	expect "named frames" "$(grep -cE '^\s+[0-9a-f]+ JS:.wl_outer /tmp/app/chain.js:18:18 \(' named) >= 100"
	expect_not_in named 'unknown.*perf-[0-9]*.map'
}

test_a_gigabyte_in_constant_memory_in_matrix() {
	local line='#1  0x00001226b65063ae in ?? () and some more text, as a backtrace has it' size
	write_map
	size=$(
		set +o pipefail
		ulimit -d 32768
		yes "$line" | head -c 1000000000 | jitprof resolve map | wc -c
	)
	expect "all of it, named" "$size > 1200000000"
	size=$(ulimit -d 32768 && head -c 100000000 /dev/zero | jitprof resolve map | wc -c)
	expect "a line with no end to pass" "$size == 100000000"
}

test_documented_example_builds_against_the_installed_library() {
	local flags
	make -s -C "$ROOT" install PREFIX=/tmp/work/prefix
	export PKG_CONFIG_PATH=/tmp/work/prefix/lib/pkgconfig
	awk '/^```/ { inside = !inside; next } inside' "$ROOT/docs/resolve.md" >example.c
	printf 'parse+8\n#1  0x00007f0000002010 in render ()\n' >expected
	read -ra flags < <(pkg-config --cflags --libs jitresolve)
	cc -std=c99 -Wall -Wextra -Werror example.c "${flags[@]}" -o shared
	LD_LIBRARY_PATH=prefix/lib ./shared | cmp - expected
	read -ra flags < <(pkg-config --static --cflags --libs jitresolve)
	cc example.c "${flags[@]/#-ljitresolve/-l:libjitresolve.a}" -o static
	./static | cmp - expected
	nm -D --defined-only prefix/lib/libjitresolve.so >exported
	nm -g --defined-only prefix/lib/libjitresolve.a >>exported
	expect "only its own symbols" "$(awk 'NF == 3 && $3 !~ /^jitresolve_/' exported | wc -l) == 0"
}
