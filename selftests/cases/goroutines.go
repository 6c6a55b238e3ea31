// SPDX-License-Identifier: GPL-2.0

// Fifty goroutines each call work once, and then block. One more recovers from a panic.
package main

import "sync"

var n int

//go:noinline
func work() {
	for i := 0; i < 20000; i++ {
		n += i
	}
}

//go:noinline
func idle(c chan int) { <-c }

//go:noinline
func wait(group *sync.WaitGroup) { group.Wait() }

//go:noinline
func fail() { panic("expected") }

//go:noinline
func survive() {
	defer func() { recover() }()
	fail()
}

//go:noinline
func recovered() { n++ }

func main() {
	var group sync.WaitGroup
	never := make(chan int)
	for i := 0; i < 50; i++ {
		group.Add(1)
		go func() { work(); group.Done(); idle(never) }()
	}
	wait(&group)
	survive()
	recovered()
}
