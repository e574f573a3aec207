package shard_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/shard"
)

func TestAReplyIsStoredAsInFormat1AndAnswersTheSameFromThere(t *testing.T) {
	for stored, reply := range map[string]shard.Reply{
		`{"version":3,"position":17,"events":["Added","Noted"],"result":{"a":"<é>"}}`: {
			OfCommand: true, Version: 3, Position: 17, Events: []string{"Added", "Noted"}, Value: []byte(`{"a":"<é>"}`),
		},
		`{"version":0,"position":0,"events":[],"result":null}`: {OfCommand: true, Events: []string{}, Value: []byte("null")},
		`{"result":[1]}`: {Value: []byte("[1]")},
	} {
		require.Equal(t, stored, string(reply.JSON()))
		first, err := reply.Answer()
		require.NoError(t, err)
		repeat, err := (&shard.Reply{Encoded: []byte(stored)}).Answer()
		require.NoError(t, err)
		require.Equal(t, first, repeat)
	}
}

func TestRunningCallsLeavesThemAsTheyWereSoTheyCanBeHandedInAgain(t *testing.T) {
	w := New(t)
	given := calls(w, "k", N(10), N(-100))
	before := []shard.Call{*given[0], *given[1]}
	first := execute(w, given...)
	Fails(t, first[1].Err, app.Rejected)
	after := []shard.Call{*given[0], *given[1]}
	require.Equal(t, before, after)

	w.Add("a", 100)
	again := execute(w, given...)
	require.True(t, again[0].Replayed)
	require.Equal(t, first[0].Reply.JSON(), again[0].Reply.JSON())
	require.NoError(t, again[1].Err)
	w.Totals(map[string]int64{"a": 10})
}
