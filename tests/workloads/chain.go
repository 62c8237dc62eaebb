// A known call chain on a goroutine: chain SECONDS
package main

import (
	"os"
	"time"
)

//go:noinline
func wl_leaf(round int) int {
	sum := 0
	for i := 0; i < 100000; i++ {
		sum = sum*31 + i + round
	}
	return sum
}

//go:noinline
func wl_middle(round int) int { return wl_leaf(round) + 1 }

//go:noinline
func wl_outer(round int) int { return wl_middle(round) + 1 }

func main() {
	duration, _ := time.ParseDuration(os.Args[1] + "s")
	for start := time.Now(); time.Since(start) < duration; {
		wl_outer(1)
	}
}
