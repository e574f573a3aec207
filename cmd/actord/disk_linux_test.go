package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/actord/actord/app"
	. "github.com/actord/actord/internal/testkit/enginetest"
)

func TestWhenFilesCannotGrowWritesFailUntilTheyCanAgain(t *testing.T) {
	d := serving(t, "examples/bank")
	d.Patience = 0
	limitFiles := func(bytes uint64) {
		require.NoError(t, unix.Prlimit(d.process.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	deposit := wallet("t", "w0", "deposit", `{"amount":1}`)
	d.must(deposit)
	limitFiles(200 << 10)
	var sent int64
	var err error
	for ; err == nil && sent < 100_000; sent++ {
		deposit.Key = fmt.Sprint(sent)
		_, err = d.Run(t.Context(), deposit)
	}
	Fails(t, err, app.StorageFull, "the outcome is unknown")
	limitFiles(unix.RLIM_INFINITY)
	d.must(deposit)
	require.Equal(t, 1+sent, d.money(1, "t"), "the money")
}
