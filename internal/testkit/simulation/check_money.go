package simulation

import "fmt"

// checkStates wants each balance or total that a client saw to be the fold of its stream.
func checkStates(h *history, l *logs) error {
	for _, seen := range h.states {
		events := l.streams[seen.stream]
		if int(seen.version) > len(events) {
			return fmt.Errorf("%s: %v was seen at version %d, and ends at %d", lost, seen.stream, seen.version, len(events))
		}
		if want := sum(events[:seen.version]); seen.sum != want {
			return fmt.Errorf("%s: %v showed %d at version %d, and its events give %d", wrongState, seen.stream, seen.sum, seen.version, want)
		}
	}
	return nil
}

// checkMoney wants the wallets to hold what clients were told went in and out, and none ever overdrawn.
func checkMoney(h *history, l *logs, held int64) error {
	var want int64
	for r := range h.answers {
		want += r.inflow
	}
	if held != want {
		return fmt.Errorf("%s: the wallets hold %d, and should hold %d", wrongMoney, held, want)
	}
	for stream, events := range l.streams {
		var balance int64
		for _, e := range events {
			if balance += e.change(); balance < 0 {
				return fmt.Errorf("%s: %v is overdrawn at version %d", wrongMoney, stream, e.Version)
			}
		}
	}
	return nil
}
