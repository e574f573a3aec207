package disk

import (
	"slices"

	lib "modernc.org/sqlite/lib"
)

// Calls is a set of the kinds of call that SQLite makes.
type Calls uint8

// The kinds of call.
const (
	Reads Calls = 1 << iota
	// Writes includes truncations.
	Writes
	Syncs
	// Names are the opening and the deletion of files.
	Names
	// growth marks those calls that need room.
	growth

	All = Reads | Writes | Syncs | Names
)

// Trouble is what a Fault does.
type Trouble int

const (
	// Errors fails calls with an I/O error.
	Errors Trouble = iota
	// Full fails the calls that need room.
	Full
	// Halt fails every call until Resume or LosePower, so that nothing a dying
	// process does from then on has any effect.
	Halt
)

// Fault is trouble that begins in the midst of the disk's work.
type Fault struct {
	Trouble Trouble
	// On selects the calls that count. After of them pass, and Lasts more are in trouble.
	On           Calls
	After, Lasts int
}

// Arm adds a fault.
func (d *Disk) Arm(f Fault) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.faults = append(d.faults, &f)
}

// Mend ends the faults that leave the process alive.
func (d *Disk) Mend() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.faults = slices.DeleteFunc(d.faults, func(f *Fault) bool { return f.Trouble != Halt })
}

// Halt halts the disk now.
func (d *Disk) Halt() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.halted = true
}

// Halted reports whether the disk has halted.
func (d *Disk) Halted() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.halted
}

// admit returns the result of a call that fails, or else SQLITE_OK. The call
// gives the codes that it has for an error and for lack of room.
func (d *Disk) admit(call Calls, failed, full int32) int32 {
	if d.halted {
		return failed
	}
	for _, f := range d.faults {
		if f.On&call == 0 {
			continue
		}
		switch f.After--; {
		case f.After >= 0:
		case f.Trouble == Halt:
			d.halted = true
			return failed
		case -f.After > f.Lasts:
		case f.Trouble == Errors:
			d.counts.Errors++
			return failed
		case call&growth != 0:
			d.counts.Full++
			return full
		}
	}
	return lib.SQLITE_OK
}
