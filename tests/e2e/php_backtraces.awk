# Compares stacks that were split by line and kind with the backtraces that calls.php has printed:
# awk -f php_backtraces.awk BACKTRACES FOLDED prints how many samples are right, marked and wrong.
# A stack is right if it is the start of a backtrace, with the same line in each caller.

NR == FNR {
	path = ""
	count = split($0, calls, ";")
	for (i = 1; i <= count; i++) {
		path = path ";" calls[i]
		known[without_last_line(path)]
	}
	next
}

function without_last_line(path) {
	sub(/:[0-9]+$/, "", path)
	return path
}

# The backtraces are taken in wl_leaf, so they lack the few calls that do not lead there.
function as_in_backtrace(frame, line) {
	if (!sub(/_\[j\]$/, "", frame) || frame ~ /^execute_ex$|^Fiber::|::__construct/)
		return ""
	line = match(frame, /:[0-9]+\]$/) ? substr(frame, RSTART, RLENGTH - 1) : ""
	sub(/ \[.*/, "", frame)
	sub(/^\{closure:.*/, "{closure}", frame)
	return ";" frame line
}

{
	samples = $NF
	sub(/ [0-9]+$/, "")
	path = ""
	count = split($0, frames, ";")
	for (i = 1; i <= count; i++)
		path = path as_in_backtrace(frames[i])
	if (/;\[(truncated|unread|missing frames|jit)\]/) {
		marked += samples
	} else if (without_last_line(path) in known) {
		right += samples
	} else {
		wrong += samples
		print "wrong:", $0 >"/dev/stderr"
	}
}

END {
	print right + 0, marked + 0, wrong + 0
}
