package simulation

import (
	"fmt"

	"github.com/actord/actord/internal/testkit/simulation/disk"
)

// Report counts what runs went through.
type Report struct {
	disk.Counts
	Kills, PowerLosses, Restarts, ClockSteps, Deploys int
	// Requests counts distinct ones, and Replays the answers that came from a once record.
	Requests, Replays, Events int
	// Letters counts the dead letters that were retried.
	Letters int
}

// Add adds another report's counts.
func (r *Report) Add(other Report) {
	r.Errors += other.Errors
	r.Full += other.Full
	r.Dropped += other.Dropped
	r.Torn += other.Torn
	r.FailedSyncs += other.FailedSyncs
	r.Kills += other.Kills
	r.PowerLosses += other.PowerLosses
	r.Restarts += other.Restarts
	r.ClockSteps += other.ClockSteps
	r.Deploys += other.Deploys
	r.Requests += other.Requests
	r.Replays += other.Replays
	r.Events += other.Events
	r.Letters += other.Letters
}

func (r Report) String() string {
	return fmt.Sprintf("%d power losses (%d writes dropped, %d torn), %d kills, %d clean restarts, %d I/O errors (%d syncs dropped their pages), "+
		"%d calls on a full disk, %d clock steps, %d deploys; %d requests, %d replayed answers, %d events, %d letters retried",
		r.PowerLosses, r.Dropped, r.Torn, r.Kills, r.Restarts, r.Errors, r.FailedSyncs, r.Full, r.ClockSteps, r.Deploys,
		r.Requests, r.Replays, r.Events, r.Letters)
}
