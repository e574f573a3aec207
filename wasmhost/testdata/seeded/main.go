// Seeded has generators of its own, which get their seeds while it starts.
package main

import (
	"fmt"
	oldrand "math/rand"
	newrand "math/rand/v2"
	"time"

	"github.com/actord/actord/sdk"
)

func main() {}

var (
	byClock   = oldrand.New(oldrand.NewSource(time.Now().UnixNano()))
	byRuntime = newrand.New(newrand.NewPCG(newrand.Uint64(), 0))
	accounts  = sdk.NewAggregate[sdk.None](sdk.NewModule("seeded"), "account")
)

var _ = sdk.CommandWithResult(accounts, "random", func(*sdk.Decision[sdk.None], string) (string, error) {
	return fmt.Sprint(byClock.Int63(), byRuntime.Uint64()), nil
})
