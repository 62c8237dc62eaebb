# shellcheck shell=bash
# shellcheck disable=SC2016 # $PPID is for the shell that fake_jit starts.
# Where names come from: symbols, debug files and JIT tables.

SOURCES=/tmp/app/names
UNNAMED='libnames\.so\+0x[0-9a-f]+'

# Builds libnames.so and its caller, with these flags for the caller.
build_library() {
	cc -O2 -g -fno-toplevel-reorder -shared -fPIC -Wl,--build-id -o libnames.so $SOURCES/library.c
	cc -O2 -o caller $SOURCES/caller.c -L. -lnames -Wl,-rpath,"$PWD" "$@"
}

# expect_static_function_as PATTERN [OPTION...]
expect_static_function_as() {
	record "${@:2}" -- ./caller
	expect_some ';main;exported_before(;|$)' 50
	expect_share 95 "^caller;$FROM_MAIN;exported_after;$1(;|\$)" exported_after
}

# Leaves the program "app" stripped, and the rest in "app.debug".
build_stripped() {
	cc -O2 -g -Wl,--build-id -o app $SOURCES/inlined.c "$@"
	objcopy --only-keep-debug --compress-debug-sections app app.debug
	strip app
}

build_id_of() {
	readelf -n "$1" | sed -n 's/.*Build ID: //p'
}

# Mounts are private to the test.
use_empty_debug_directory() {
	mkdir -p lib/debug
	[[ -d /usr/lib/debug ]] || mount -t overlay -o "lowerdir=$PWD/lib:/usr/lib" overlay /usr/lib
	mount -t tmpfs empty /usr/lib/debug
}

expect_inlined_chain() {
	record "$@" -- ./app
	expect_share 90 "^app;$FROM_MAIN;holder;inlined_outer;inlined_inner;spin_for"
}

expect_no_debug_names() {
	record -- ./app
	expect_share 90 '^app;app\+0x[0-9a-f]+;__libc_start_main[^;]*;[^;]*;app\+0x[0-9a-f]+;app\+0x'
}

test_broken_jitdump_beside_a_perf_map() {
	local record
	# A load record whose size passes the end of the file, and one of size 0.
	for record in '\0\0\0\0\0\0\1\0\1\0\0\0\0\0\0\0cut short' '\0\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0'; do
		printf %b "$record" >broken
		record -- fake_jit dump jit.dump compile 0 in_dump emit 1 \
			sh 'cat broken >>jit.dump; echo 10000100 40 in_map >/tmp/perf-$PPID.map' run 0 100 run 1 100
		expect_some ';run;in_dump' 50
		expect_some ';run;in_map' 50
		expect_none '\[jit\]'
	done
}

test_map_in_tmpdir_or_the_places_are_listed() {
	mkdir scratch third other
	TMPDIR=$PWD/scratch record -- fake_jit map scratch compile 0 in_map dump third/jit-1.dump compile 1 in_dump \
		run 0 100 run 1 100
	expect_some ';run;in_map' 50
	expect_some ';run;in_dump' 50

	TMPDIR=$PWD/scratch fake_jit map other compile 0 lost touch ready await never &
	await test -e ready
	jitprof doctor -p $! >report
	expect_in report "looked .* /tmp/perf-$!.map, $PWD/scratch/perf-$!.map"
}

test_map_option_takes_each_format() {
	echo '10000000 40 from_table' >perf-map
	printf '"a graph"\n0x10000000 from_table\n0x10000100 next\n' >orc
	fake_jit dump jitdump compile 0 from_table
	local table
	for table in perf-map orc jitdump; do
		record --map "$table" -- fake_jit emit 0 run 0 100
		expect_share 99 "^fake_jit;$FROM_MAIN;.*run;from_table" 'from_table|\[jit\]'
	done
}

test_frameless_code_is_stepped_through() {
	local shape
	for shape in framed-caller frameless-caller; do
		record -- fake_jit shape "$shape" compile 0 hot run 0 150
		expect_share 99 "^fake_jit;$FROM_MAIN;.*run;hot;native_leaf" native_leaf
	done
}

test_opaque_code_is_truncated() {
	record -- fake_jit shape opaque compile 0 hot run 0 150
	expect_share 99 '^fake_jit;\[truncated\];hot' ';hot'
	expect_said 'hint: fake_jit, pid [0-9]+: .* truncated'
}

test_fiber_has_its_own_root() {
	record -- native fiber 150
	expect_share 99 '^native;__start_context;wl_outer;wl_middle;wl_leaf' wl_leaf
	use_empty_debug_directory
	record -- native fiber 150
	expect_share 99 '^native;__start_context;wl_outer;wl_middle;wl_leaf' wl_leaf
}

# The library's function is 0x1000 bytes into its file, where slot 16 was.
test_library_in_place_of_generated_code() {
	echo 'void in_library(long rounds) { do __asm__(""); while (--rounds); }' >library.c
	gcc -Os -shared -nostdlib -o library.so library.c
	record -- fake_jit compile 0 hot run 0 200 compile 16 stale file library.so run 16 200
	expect_some ';run;in_library' 100
	expect_none stale
	fake_jit compile 16 stale file library.so touch mapped run 16 60000 &
	await test -e mapped
	record -p $! -F 999 -d 0.3
	expect_share 90 ';run;in_library'
	expect_none stale
}

test_touched_program_keeps_its_names() {
	local options
	for options in --keep-section=.text --remove-section=.note.gnu.build-id; do
		objcopy "$options" /tmp/bin/fake_jit touched
		record -- ./touched spin 100 sh 'touch touched' compile 0 hot run 0 200
		expect_share 99 "^touched;$FROM_MAIN;.*run;hot" ';hot'
		expect_not_in messages 'was written to'
	done
}

test_remapped_text() {
	local part
	for part in all part; do
		remapped "$part" &
		await grep -qE 'r-xp 00000000 00:00 0 *$' /proc/$!/maps
		record -p $! -F 999 -d 1
		expect_share 99 "^remapped;$FROM_MAIN;moved_caller;moved_leaf"
		kill $!
	done
}

test_mini_debug_info() {
	build_library
	objcopy --only-keep-debug libnames.so mini
	objcopy --strip-all --keep-symbol hidden mini
	strip -o stripped libnames.so
	xz -k mini
	objcopy --add-section .gnu_debugdata=mini.xz stripped libnames.so
	expect_static_function_as hidden

	head -c 200 mini.xz >corrupt.xz
	truncate -s 8M mini
	xz -0 -c mini >oversized.xz
	local packed
	for packed in corrupt.xz oversized.xz; do
		objcopy --add-section .gnu_debugdata="$packed" stripped libnames.so
		expect_static_function_as "$UNNAMED"
	done
}

test_address_past_a_symbol_is_an_offset() {
	build_library
	local start
	start=$(nm libnames.so | sed -n 's/^0*\(.*\) t hidden$/\1/p')
	strip libnames.so
	expect_static_function_as "libnames\.so\+0x$start"
}

test_plt_stubs() {
	local flag
	for flag in -Wl,-z,lazy -Wl,-z,now -Wl,-z,ibtplt -fuse-ld=lld -fuse-ld=mold; do
		build_library "$flag"
		record -F 4999 -- ./caller plt
		expect_some "^caller;$FROM_MAIN;empty@plt\$" 3
		expect_share 99 ';main(;empty(@plt)?)?$' ';main(;[^;]*)?$'
	done
}

test_vdso_in_both_word_sizes() {
	record -- native clock 200
	expect_some ';read_the_clock;.*clock_gettime;__vdso_clock_gettime'
	cc -m32 -O2 -D_GNU_SOURCE -I "$ROOT" -pthread -o native32 /tmp/app/native.c
	./native32 chain 0 || skip "this kernel runs no 32-bit programs"
	record -- ./native32 clock 200
	expect_some ';\[vdso\]'
	expect_none __vdso_
}

test_dwarf_lines_and_inlined_callers() {
	local compiler function chain=''
	for function in main holder inlined_outer inlined_inner; do
		chain+=";$function \[inlined.c:$(grep -n "in $function " $SOURCES/inlined.c | cut -d: -f1)\]"
	done
	for compiler in 'gcc -gdwarf-4' 'gcc -gdwarf-5' 'clang -gdwarf-5'; do
		$compiler -O2 -o app $SOURCES/inlined.c
		record --split line -- ./app
		expect_share 90 "$chain;spin_for"
	done
}

test_debug_file_by_build_id() {
	use_empty_debug_directory
	build_stripped
	local id
	id=$(build_id_of app)
	expect_no_debug_names
	install -D app.debug "/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
	expect_inlined_chain
	cc -O1 -g -o "/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug" $SOURCES/inlined.c
	expect_no_debug_names
}

test_debug_link_with_the_programs_own_name() {
	use_empty_debug_directory
	build_stripped
	mkdir -p .debug "/usr/lib/debug$PWD"
	# A hole, which counts towards the checksum.
	truncate -s 1M app.debug
	echo end >>app.debug
	cp app.debug .debug/app
	objcopy --add-gnu-debuglink=.debug/app app
	expect_inlined_chain

	echo 'another checksum' >>.debug/app
	expect_no_debug_names
	cp app.debug "/usr/lib/debug$PWD/app"
	expect_inlined_chain
	rm .debug/app "/usr/lib/debug$PWD/app"
	expect_no_debug_names
}

test_unaligned_debug_link() {
	build_stripped -Wl,--build-id=none
	{
		printf 'app.debug\0'
		gzip -c app.debug | tail -c 8 | head -c 4
	} >section
	objcopy --add-section .gnu_debuglink=section app
	expect_inlined_chain
}

build_with_dwz() {
	cc -O2 -g -gdwarf-4 -o app $SOURCES/inlined.c
	cp app twin
	dwz -m "$PWD/common.debug" app twin
}

test_dwz() {
	build_with_dwz
	expect_inlined_chain
	rm common.debug
	record -- ./app
	expect_share 90 "^app;$FROM_MAIN;holder(;|\$)"
}

# Opening the FIFO would block for good.
test_links_to_a_fifo_are_not_opened() {
	build_with_dwz
	rm common.debug
	mkfifo common.debug
	mv app plain
	# In this one, an empty section of the same name comes before the link.
	objcopy --rename-section .bss=.gnu_debugaltlinZ plain hidden
	sed -i 's/\.gnu_debugaltlinZ/.gnu_debugaltlink/' hidden
	local program
	for program in plain hidden; do
		timeout -s KILL 60 jitprof -o out.folded -- "./$program" 2>messages || fail "it hung on $program"
		expect_share 90 ';main;holder'
	done
}

test_debug_link_stays_in_the_root() {
	mkdir root outside
	build_stripped -static
	mv app.debug outside/
	objcopy --add-gnu-debuglink=outside/app.debug app root/app
	ln -s "$PWD/outside/app.debug" root/app.debug
	record -- chroot root /app
	expect_some '^app;app\+0x' 100
	expect_none holder
	install -D outside/app.debug root/.debug/app.debug
	record -- chroot root /app
	expect_some ';main;holder;inlined_outer;inlined_inner' 100
}

test_debuginfod_only_on_request() {
	build_stripped
	install -D app.debug "server/buildid/$(build_id_of app)/debuginfo"
	export DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache
	expect_no_debug_names
	[[ ! -e cache ]] || fail "the server was asked"
	expect_inlined_chain --debuginfod
	expect_refusal 2 DEBUGINFOD_URLS env -u DEBUGINFOD_URLS jitprof --debuginfod -- ./app
}
