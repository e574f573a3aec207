package wasmhost

import (
	"crypto/rand"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/sys"
)

// system is all that the guest sees of the machine. wazero's defaults are fake
// clocks and a fixed seed, with which all instances would make the same ids.
func (in *instance) system() wazero.ModuleConfig {
	in.output.instance = in
	return wazero.NewModuleConfig().
		WithName("").
		WithStartFunctions().
		WithWalltime(in.walltime, sys.ClockResolution(time.Microsecond)).
		WithNanotime(in.nanotime, 1).
		WithNanosleep(in.sleep).
		WithRandSource(randomness{in}).
		WithStdout(&in.output).
		WithStderr(&in.output)
}

func (in *instance) walltime() (seconds int64, nanoseconds int32) {
	in.draws.clock++
	now := time.Now()
	return now.Unix(), int32(now.Nanosecond())
}

// epoch is the zero of the monotonic clock. All instances share it, since they inherit readings from a snapshot.
var epoch = time.Now()

func (in *instance) nanotime() int64 {
	in.draws.clock++
	return int64(time.Since(epoch))
}

func (in *instance) sleep(nanoseconds int64) {
	timer := time.NewTimer(time.Duration(nanoseconds))
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-in.stopped:
	}
	in.trapIfStopped()
}

type randomness struct{ instance *instance }

func (r randomness) Read(into []byte) (int, error) {
	r.instance.trapIfStopped()
	r.instance.draws.random++
	return rand.Read(into[:min(len(into), 1<<16)])
}
