package main

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/apptest"
	"github.com/actord/actord/client"
	"github.com/actord/actord/sdk"
)

func mustAdd(t *testing.T, app *apptest.App, list, title string) Item {
	t.Helper()
	key, err := apptest.Call(app, Add, NewItem{list, title})
	require.NoError(t, err)
	return Item{key.ID, title}
}

func TestItemsAreListedFoundAndRemoved(t *testing.T) {
	app := apptest.New(t, module)
	milk, eggs, soy := mustAdd(t, app, "shop", "Buy milk"), mustAdd(t, app, "shop", "Buy eggs"), mustAdd(t, app, "diet", `Soy "milk" OR oat`)
	app.Crash(0)
	assert.Equal(t, []Item{milk, eggs}, apptest.Query(app, Items, List{"shop"}))
	assert.ElementsMatch(t, []Item{milk, soy}, apptest.Query(app, Search, Words{"MILK"}))
	assert.Equal(t, []Item{soy}, apptest.Query(app, Search, Words{`"milk OR (`}))
	assert.Empty(t, apptest.Query(app, Search, Words{" "}))

	app.Schedule(client.When{Delay: time.Hour}, Remove, Key{soy.ID})
	app.Advance(time.Hour)
	assert.Equal(t, []Item{milk}, apptest.Query(app, Search, Words{"milk"}))
	assert.Greater(t, mustAdd(t, app, "diet", "Rice").ID, soy.ID, "an id is not used again")
}

func TestRacingAddsKeepTheCapAndTheUniqueTitlesExactly(t *testing.T) {
	app := apptest.New(t, module)
	var added atomic.Int64
	var racing sync.WaitGroup
	for i := range 4 * maxItems {
		racing.Go(func() {
			if _, err := apptest.Call(app, Add, NewItem{"shop", fmt.Sprint("item ", i/2)}); err == nil {
				added.Add(1)
			} else {
				assert.Contains(t, []string{"Duplicate", "Full"}, sdk.Rejection(err))
			}
		})
	}
	racing.Wait()
	assert.EqualValues(t, maxItems, added.Load())
	assert.Equal(t, []Count{{maxItems}}, app.Select[Count](`SELECT count(DISTINCT title) AS count FROM items`))
	assert.Len(t, apptest.Query(app, Search, Words{"item"}), maxItems)

	_, err := apptest.Call(app, Add, NewItem{"shop", apptest.Query(app, Items, List{"shop"})[0].Title})
	assert.Equal(t, "Duplicate", sdk.Rejection(err))
}

func TestABucketTakesItsLimitEachMinuteAndLeavesNothingBehind(t *testing.T) {
	app := apptest.New(t, module)
	for minute := range 3 {
		bucket := Bucket{fmt.Sprint("b", minute/2), 2}
		for range 2 {
			_, err := apptest.Call(app, Hit, bucket)
			require.NoError(t, err)
		}
		app.Advance(45 * time.Second)
		_, err := apptest.Call(app, Hit, bucket)
		wait, _ := sdk.RejectionData[Wait](err)
		assert.Equal(t, "Limited", sdk.Rejection(err))
		assert.Equal(t, Wait{15}, wait)
		app.Advance(15 * time.Second)
	}
	assert.Equal(t, []Count{{1}}, app.Select[Count](`SELECT count(*) AS count FROM hits`))
}
