# Prints how many samples of calls.lua are right, marked and wrong. A right one has the whole of
# one of these chains, or its start. Native frames between them are left out.
BEGIN {
	start = "calls.lua;wl_round;"
	split("Cart.total;wl_plain Cart.total;wl_tail Cart.total;select" \
		" pcall;wl_guarded;wl_missing;math.sin wl_outer;coroutine.yield" \
		" wl_outer;coroutine.resume;wl_inner;coroutine.yield string.gsub;wl_replace" \
		" wl_sort;qsort;wl_compare wl_search;memchr", chains, " ")
}

{
	count = $NF
	sub(/ [0-9]+$/, "")
	if ($0 !~ /^luajit[^;]*;_start;/ || /\[(unread|jit|truncated)\]/) {
		marked += count
		next
	}
	path = ""
	for (i = 1; i <= split($0, frames, ";"); i++) {
		frame = frames[i]
		sub(/^\/.*\//, "", frame)
		if (frame ~ /^(qsort_r|__qsort_r)$/) frame = "qsort"
		if (frame ~ /^__memchr/ && path ~ /wl_search;$/) frame = "memchr"
		if (frame ~ /^(wl_|calls\.lua|(Cart|math|string|coroutine)\.|(pcall|select|memchr)$)/ ||
			frame == "qsort" && path !~ /qsort;$/)
			path = path frame ";"
	}
	is_right = 0
	for (i in chains)
		is_right += path != "" && index(start chains[i] ";", path) == 1
	if (is_right) {
		right += count
	} else {
		wrong += count
		print "wrong:", $0 >"/dev/stderr"
	}
}

END { print right + 0, marked + 0, wrong + 0 }
