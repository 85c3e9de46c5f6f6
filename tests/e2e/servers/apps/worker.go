// A worker whose flush copies the gate to a file. A second TERM ends it on the spot.
package main

import (
	"os"
	"os/signal"
	"syscall"
)

func main() {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	println("ready")
	<-stop
	signal.Reset()
	data, err := os.ReadFile("gate")
	if err != nil || os.WriteFile("results/flushed", data, 0o644) != nil {
		os.Exit(7)
	}
}
