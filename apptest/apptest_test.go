package apptest_test

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/apptest"
	"github.com/actord/actord/client"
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
		if _, err := apptest.Try(app, meddle, "b", reject); err == nil || !strings.Contains(err.Error(), "changed State directly") {
			t.Errorf("a write to the state gave %v", err)
		}
	}
	if _, err := apptest.Try(app, lose, "b", sdk.None{}); err == nil || !strings.Contains(err.Error(), "Lost is not listed") {
		t.Errorf("an unlisted event gave %v", err)
	}
}

func TestAdvanceRunsEachTimerAtItsOwnMoment(t *testing.T) {
	t.Setenv(apptest.WASMVariable, "")
	app := apptest.New(t, module)
	start := app.Now()
	apptest.Schedule(app, client.When{Cron: "@daily"}, put, "b", Put{"milk"})
	app.Advance(30 * 24 * time.Hour)
	events := apptest.EventsOf[Put](app, baskets)
	if len(events) != 30 || events[9].Time != start.AddDate(0, 0, 10) || len(app.Timers()) != 1 {
		t.Fatalf("the events are %+v", events)
	}
}

func TestFailingWorkIsRetriedWithinTheLimitsAndCanBeDiscarded(t *testing.T) {
	t.Setenv(apptest.WASMVariable, "")
	shop := apptest.New(t, module, apptest.Limits(func(l *app.Limits) { l.Retry.Attempts = 2 }))
	apptest.Run(shop, put, "b", Put{"rotten"})
	shop.RunUntilIdle()
	if retries := shop.Retries(); len(retries) != 1 || retries[0].Error != "it smells" {
		t.Fatalf("the retries are %+v", retries)
	}
	shop.Advance(time.Hour)
	letters := shop.Letters()
	if len(letters) != 1 || letters[0].Attempts != 2 {
		t.Fatalf("the letters are %+v", letters)
	}
	shop.Discard(letters[0])
	if status, err := shop.Client().Status(t.Context(), "test"); err != nil || status != (client.Status{Position: 1}) {
		t.Fatalf("the status is %+v, %v", status, err)
	}
}

func TestTheExamplesPassAsWASMToo(t *testing.T) {
	command := exec.CommandContext(t.Context(), "go", "test", "../examples/...")
	command.Env = append(os.Environ(), apptest.WASMVariable+"=1")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
