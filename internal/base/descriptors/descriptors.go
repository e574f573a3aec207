// Package descriptors shares out the process's limit on open files, so that no
// one use of them starves the others. What is left goes to clients' connections.
package descriptors

import (
	"math"

	"golang.org/x/sys/unix"
)

func limit() int {
	var files unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &files) != nil {
		return math.MaxInt32
	}
	return int(min(files.Cur, math.MaxInt32))
}

// ForTenants is how many descriptors tenants' files may take.
func ForTenants() int { return limit() / 4 }

// ForCalls is how many descriptors the calls to all services may take.
func ForCalls() int { return limit() / 8 * 5 }
