// The Go ports of the gc workloads, file for file.
package main

import "dusk/bench/workload"

func main() { workload.Main() }
