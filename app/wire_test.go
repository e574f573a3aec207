package app_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/actord/actord/app"
)

type message[T any] interface {
	*T
	app.Wire
}

// reencode reports whether data is a T, and checks that a T's encoding is stable.
func reencode[T any, M message[T]](t *testing.T, data []byte) ([]byte, bool) {
	t.Helper()
	var first, second T
	if new(app.Codec).Decode(data, M(&first)) != nil {
		return nil, false
	}
	encoded := new(app.Codec).Encode(nil, M(&first))
	require.NoError(t, new(app.Codec).Decode(encoded, M(&second)), "%+v did not come back", first)
	require.Equal(t, encoded, new(app.Codec).Encode(nil, M(&second)), "%+v did not come back", first)
	return encoded, true
}

func survives[T any, M message[T]](t *testing.T) {
	t.Helper()
	for seed := range 100 {
		value := rapid.Make[T]().Example(seed)
		data := new(app.Codec).Encode(nil, M(&value))
		again, ok := reencode[T, M](t, data)
		require.True(t, ok, "%+v did not come back", value)
		require.Equal(t, data, again, "%+v did not come back", value)
		_, ok = reencode[T, M](t, data[:len(data)-1])
		require.False(t, ok, "%+v was read although it was cut short", value)
	}
}

func TestMessagesSurviveAndTruncatedOnesAreRefused(t *testing.T) {
	survives[app.Request](t)
	survives[app.Response](t)
	survives[app.Effect](t)
	survives[app.Answer](t)
}

func FuzzDecode(f *testing.F) {
	f.Add(new(app.Codec).Encode(nil, &app.Response{Facts: []app.Fact{{Type: "A", Payload: []byte("{}")}}}))
	f.Add(new(app.Codec).Encode(nil, &app.Effect{HTTP: &app.HTTPRequest{Headers: []app.Header{{Name: "a"}}}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		reencode[app.Request](t, data)
		reencode[app.Response](t, data)
		reencode[app.Effect](t, data)
		reencode[app.Answer](t, data)
	})
}
