// Package slow marks the tests that -short leaves out.
package slow

import "testing"

// Test skips a test that takes more than about a second, if the run is to be short.
func Test(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("takes seconds")
	}
}
