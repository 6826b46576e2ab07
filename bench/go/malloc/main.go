// The Go ports of the malloc workloads, file for file.
package main

import "dusk/bench/workload"

func main() { workload.Main() }
