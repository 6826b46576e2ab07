module dusk/bench

go 1.26

tool (
	dusk/bench/gc
	dusk/bench/goroutines
	dusk/bench/malloc
)
