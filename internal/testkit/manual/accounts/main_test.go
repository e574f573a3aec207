package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/actord/actord/apptest"
	"github.com/actord/actord/sdk"
)

func TestAnEmailAndItsAccountAreStoredTogetherOrNotAtAll(t *testing.T) {
	app := apptest.New(t, module)
	for _, each := range []struct {
		Signup
		rejection string
	}{{Signup{"a", "a@x"}, ""}, {Signup{"b", "A@x"}, "Taken"}, {Signup{"a", "b@x"}, "Exists"}, {Signup{"b", "b@x"}, ""}} {
		_, err := apptest.Call(app, signUp, each.Signup)
		assert.Equal(t, each.rejection, sdk.Rejection(err), each)
	}
	assert.Equal(t, []Signup{{"b", "b@x"}, {"a", "a@x"}}, apptest.Query(app, list, Listing{"x", true}))
	assert.Equal(t, Account{"b@x"}, apptest.State(app, accounts, "b"))
}
