package apptest_test

import (
	"errors"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/apptest"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/testkit/slow"
	"github.com/actord/actord/sdk"
)

type (
	Basket struct{ Items map[string]int }
	Put    struct{ Item string }
	Lost   struct{}
)

func (e Put) Apply(b *Basket) {
	if b.Items == nil {
		b.Items = map[string]int{}
	}
	b.Items[e.Item]++
}

func (Lost) Apply(*Basket) {}

var (
	module  = sdk.NewModule("baskets")
	baskets = sdk.NewAggregate[Basket](module, "basket", Put{})

	put = sdk.Command(baskets, "put", func(b *sdk.Decision[Basket], in Put) error {
		b.Emit(in)
		return nil
	})
	meddle = sdk.Command(baskets, "meddle", func(b *sdk.Decision[Basket], reject bool) error {
		delete(b.State.Items, "pear")
		if reject {
			return sdk.Reject("No")
		}
		return nil
	})
	lose = sdk.Command(baskets, "lose", func(b *sdk.Decision[Basket], _ sdk.None) error {
		b.Emit(Lost{})
		return nil
	})
	_ = sdk.Policy(module, "inspect", sdk.On(baskets, func(_ *sdk.Attempt, e sdk.Event[Put]) error {
		if e.Data.Item == "rotten" {
			return errors.New("it smells")
		}
		return nil
	}))
)

func TestMistakesInACommandAreCaught(t *testing.T) {
	t.Setenv(apptest.WASMVariable, "")
	app := apptest.New(t, module)
	apptest.Run(app, put, "b", Put{"pear"})
	for _, reject := range []bool{false, true} {
		_, err := apptest.Try(app, meddle, "b", reject)
		require.ErrorContains(t, err, "changed State directly")
	}
	_, err := apptest.Try(app, lose, "b", sdk.None{})
	require.ErrorContains(t, err, "Lost is not listed")
}

func TestAdvanceRunsEachTimerAtItsOwnMoment(t *testing.T) {
	t.Setenv(apptest.WASMVariable, "")
	app := apptest.New(t, module)
	start := app.Now()
	apptest.Schedule(app, client.When{Cron: "@daily"}, put, "b", Put{"milk"})
	app.Advance(30 * 24 * time.Hour)
	events := apptest.EventsOf[Put](app, baskets)
	require.Len(t, events, 30)
	require.Equal(t, start.AddDate(0, 0, 10), events[9].Time)
	require.Len(t, app.Timers(), 1)
}

func TestFailingWorkIsRetriedWithinTheLimitsAndCanBeDiscarded(t *testing.T) {
	t.Setenv(apptest.WASMVariable, "")
	shop := apptest.New(t, module, apptest.Limits(func(l *app.Limits) { l.Retry.Attempts = 2 }))
	apptest.Run(shop, put, "b", Put{"rotten"})
	shop.RunUntilIdle()
	retries := shop.Retries()
	require.Len(t, retries, 1)
	require.Equal(t, "it smells", retries[0].Error)
	shop.Advance(time.Hour)
	letters := shop.Letters()
	require.Len(t, letters, 1)
	require.Equal(t, int64(2), letters[0].Attempts)
	shop.Discard(letters[0])
	status, err := shop.Client().Status(t.Context(), "test")
	require.NoError(t, err)
	require.Equal(t, client.Status{Position: 1}, status)
}

func TestTheExamplesPassAsWASMToo(t *testing.T) {
	slow.Test(t)
	command := exec.CommandContext(t.Context(), "go", "test", "../examples/...")
	command.Env = append(os.Environ(), apptest.WASMVariable+"=1")
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
}
