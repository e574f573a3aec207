package apptest_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/apptest"
	"github.com/actord/actord/sdk"
)

type (
	Invoice struct{ Total int }
	Billed  struct{ Net int }
)

// taxPercent is what no Apply should read.
var taxPercent = 10

func (e Billed) Apply(i *Invoice) { i.Total += e.Net * (100 + taxPercent) / 100 }

// recorder is a test whose failures are collected.
type recorder struct {
	testing.TB
	failures *[]string
}

func (r recorder) Errorf(format string, args ...any) {
	*r.failures = append(*r.failures, fmt.Sprintf(format, args...))
}

func TestATestFailsIfAStateIsNotTheFoldOfItsEvents(t *testing.T) {
	t.Setenv(apptest.WASMVariable, "")
	module := sdk.NewModule("billing")
	bill := sdk.Command(sdk.NewAggregate[Invoice](module, "invoice", Billed{}), "bill", func(i *sdk.Decision[Invoice], in Billed) error {
		i.Emit(in)
		return nil
	})
	var failures []string
	t.Run("an app's test", func(t *testing.T) {
		app := apptest.New(recorder{t, &failures}, module)
		taxPercent = 10
		apptest.Run(app.Tenant("early"), bill, "i1", Billed{100})
		taxPercent = 20
		apptest.Run(app.Tenant("late"), bill, "i2", Billed{100})
	})
	require.Len(t, failures, 1)
	require.Contains(t, failures[0], `invoice "i1" of tenant early has the state {"total":110}, but its events give {"total":120}`)
}
