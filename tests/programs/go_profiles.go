// Writes Go's own CPU profile and heap profile. `keep` allocates 8 MiB that stay, and `drop` 24 MiB that do not.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
)

var kept, dropped []byte

//go:noinline
func keep() { kept = make([]byte, 8<<20) }

//go:noinline
func drop() { dropped = make([]byte, 24<<20) }

//go:noinline
func spin() (sum int) {
	for i := 0; i < 300000000; i++ {
		sum += i * i
	}
	return sum
}

func main() {
	runtime.MemProfileRate = 1
	cpu, _ := os.Create("cpu.pprof")
	pprof.StartCPUProfile(cpu)
	spin()
	pprof.StopCPUProfile()
	keep()
	drop()
	dropped = nil
	runtime.GC()
	heap, _ := os.Create("heap.pprof")
	pprof.WriteHeapProfile(heap)
}
