// Package disk makes the files below a folder fail as a real disk can:
// with errors, by filling up, and by losing what was not synced.
//
// The real files stand for the kernel's cache, so locks and the WAL index work
// as always. Beside them a Disk keeps what has reached the platter. It sees
// only what SQLite and package files do; a file that something else wrote counts
// as durable from the moment that one of them first uses it.
package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// Disk is one folder's storage. It is safe for concurrent use.
type Disk struct {
	dir string

	mu     sync.Mutex
	random *rand.Rand
	names  map[string]*name
	open   int
	faults []*Fault
	halted bool
	counts Counts
}

// name is an entry of a folder, as programs see it and as it was last synced. Nil is no file.
type name struct {
	cached, durable *file
	// renamedFrom is the entry that shares this one's fate, until the folder is synced.
	renamedFrom *name
}

// Counts says what a Disk has done to its user.
type Counts struct {
	// Errors and Full count the calls that failed for each reason.
	Errors, Full int
	// Dropped and Torn count the unsynced writes that power losses took whole, and in part.
	Dropped, Torn int
	// FailedSyncs counts those that dropped their pages.
	FailedSyncs int
}

// Mount takes over the files below dir, none of which may be open. The
// seed decides what power losses keep.
func Mount(dir string, seed uint64) (*Disk, error) {
	// SQLite resolves links before it opens a file.
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	register()
	d := &Disk{dir: dir, random: rand.New(rand.NewPCG(seed, 0)), names: map[string]*name{}}
	mounts.Store(dir, d)
	return d, nil
}

// Unmount leaves the files as programs last saw them.
func (d *Disk) Unmount() { mounts.Delete(d.dir) }

// Counts sums up the faults so far.
func (d *Disk) Counts() Counts {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.counts
}

// Resume ends all faults, as for the next process after one was killed. What
// that one had not synced is still cached, and still not durable.
func (d *Disk) Resume() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.open > 0 {
		return fmt.Errorf("%d files are still open", d.open)
	}
	d.faults, d.halted = nil, false
	return nil
}

// LosePower is Resume, but the files are then as a loss of power may leave them.
func (d *Disk) LosePower() error {
	if err := d.Resume(); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	paths, undone := slices.Sorted(maps.Keys(d.names)), map[*name]bool{}
	for _, path := range paths {
		undone[d.names[path]] = d.random.IntN(2) == 0
	}
	for _, path := range paths {
		if n := d.names[path]; n.renamedFrom != nil {
			undone[n.renamedFrom], n.renamedFrom = undone[n], nil
		}
	}
	for _, path := range paths {
		if err := d.settle(path, undone[d.names[path]]); err != nil {
			return err
		}
	}
	return nil
}

// settle leaves a real file as the platter has it. undone takes back the changes of its name since the folder was synced.
func (d *Disk) settle(path string, undone bool) error {
	n := d.names[path]
	if n.cached == n.durable && (n.cached == nil || len(n.cached.unsynced) == 0 && !n.cached.dropped) {
		return nil
	}
	if undone {
		n.cached = n.durable
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil || n.cached == nil {
		delete(d.names, path)
		return nil //nolint:nilerr // it went with its folder
	}
	n.cached.losePower(d.random, &d.counts)
	// A file may have come back under its old name too.
	n.cached = &file{synced: slices.Clone(n.cached.synced), size: len(n.cached.synced)}
	n.durable = n.cached
	return os.WriteFile(path, n.cached.synced, 0o600)
}

func (d *Disk) finishSync(f *file, succeeded bool) {
	if succeeded {
		f.sync()
	} else if !d.halted && d.random.IntN(2) == 0 {
		d.counts.FailedSyncs++
		f.dropPages(d.random, &d.counts)
	}
}

// find returns a path's entry, which starts out as whatever is there.
func (d *Disk) find(path string) *name {
	n := d.names[path]
	if n == nil {
		n = &name{}
		if content, err := os.ReadFile(path); err == nil {
			n.cached = &file{synced: content, size: len(content)}
			n.durable = n.cached
		}
		d.names[path] = n
	}
	return n
}

func (d *Disk) syncFolder(dir string) {
	for path, n := range d.names {
		if filepath.Dir(path) == dir {
			n.durable, n.renamedFrom = n.cached, nil
		}
	}
}
