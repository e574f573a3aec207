package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/apptest"
	"github.com/actord/actord/sdk"
)

func call[In any](t *testing.T, user *apptest.App, operation sdk.OperationRef[In, sdk.None], in In, rejection string) {
	t.Helper()
	_, err := apptest.Call(user, operation, in)
	if rejection == "" {
		require.NoError(t, err, "%+v", in)
	}
	require.Equal(t, rejection, sdk.Rejection(err), "%+v gave %v", in, err)
}

func twoUsers(t *testing.T) (app, ann, bob *apptest.App) {
	t.Helper()
	app = apptest.New(t, box)
	ann, bob = app.AsUser("ann", ""), app.AsUser("bob", "")
	call(t, ann, register, Account{"Ann", "ann@example.com"}, "")
	call(t, bob, register, Account{"Bob", " ANN@example.com"}, "EmailTaken")
	call(t, bob, hold, Wish{[]sdk.ID{"A1"}}, "NoAccount")
	call(t, bob, register, Account{"Bob", "bob@example.com"}, "")
	return app, ann, bob
}

func TestSeatsAreHeldAllOrNothingAndNobodySeesBy(t *testing.T) {
	_, ann, bob := twoUsers(t)
	call(t, ann, hold, Wish{[]sdk.ID{"A2"}}, "")
	call(t, bob, hold, Wish{[]sdk.ID{"A1", "A2"}}, "Taken")
	apptest.Rejects(bob, book, "A2", sdk.None{}, "NotYourHold")
	apptest.Rejects(bob, identify, "ann", sdk.None{}, "NoAccount")
	require.Equal(t, []Shown{{"A2", "held", true}}, apptest.Query(ann, taken, sdk.None{}))
	require.Equal(t, []Shown{{"A2", "held", false}}, apptest.Query(bob, taken, sdk.None{}))
	require.Equal(t, []Shown{{"A2", "held", false}}, apptest.Shown[Shown](bob, changes))
}

func TestEachHoldLastsItsOwnTenMinutes(t *testing.T) {
	app, ann, bob := twoUsers(t)
	call(t, ann, hold, Wish{[]sdk.ID{"A1", "A2", "A3"}}, "")
	apptest.Run(ann, book, "A1", sdk.None{})
	app.Advance(5 * time.Minute)
	apptest.Run(ann, release, "A2", sdk.None{})
	call(t, bob, hold, Wish{[]sdk.ID{"A2"}}, "")
	app.Advance(5 * time.Minute)
	require.Equal(t, []Shown{{"A1", "booked", false}, {"A2", "held", true}}, apptest.Query(bob, taken, sdk.None{}))
	app.Advance(5 * time.Minute)
	require.Equal(t, []Shown{{"A1", "booked", true}}, apptest.Query(ann, taken, sdk.None{}))
}
