package released_test

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var record = flag.Bool("record", false, "open the fixtures with the release, and keep its answers as those to expect")

// answers holds what the release said when it opened a fixture itself, by question.
type answers struct {
	t        *testing.T
	recorded map[string]jsontext.Value
	asked    map[string]int
	// changeable names the JSON members that differ each time the fixture is opened.
	changeable []string
}

func loadAnswers(t *testing.T, name string, f *fixture) *answers {
	const file = "answers.json"
	a := &answers{t: t, recorded: map[string]jsontext.Value{}, asked: map[string]int{}}
	if name += "-answers"; !*record {
		a.recorded = parse[map[string]jsontext.Value](t, f.rehashed(unpack(t, name)[file]))
		return a
	}
	t.Cleanup(func() {
		if !t.Failed() {
			pack(t, name, maps.All(map[string][]byte{file: f.unhashed(render(t, a.recorded))}))
		}
	})
	return a
}

// match requires all that the release answered. An answer may have gained members since.
func (a *answers) match(question string, answer jsontext.Value, changeable ...string) {
	a.t.Helper()
	a.asked[question]++
	question = fmt.Sprint(question, " #", a.asked[question])
	if *record {
		a.recorded[question] = answer
		return
	}
	require.Contains(a.t, slices.Collect(maps.Keys(a.recorded)), question, "run the test with -record")
	want, got := flatten(a.t, a.recorded[question]), flatten(a.t, answer)
	for _, pointer := range slices.Sorted(maps.Keys(want)) {
		if name := pointer.LastToken(); slices.Contains(changeable, name) || slices.Contains(a.changeable, name) {
			continue
		}
		if !assert.Equal(a.t, want[pointer], got[pointer], "%s of %s", pointer, question) {
			return
		}
	}
}

// flatten gives each plain value by its JSON pointer, and for an array its length. Numbers keep all their digits.
func flatten(t require.TestingT, text []byte) map[jsontext.Pointer]string {
	values := map[jsontext.Pointer]string{}
	for decoder := jsontext.NewDecoder(bytes.NewReader(text)); ; {
		within, read := decoder.StackIndex(decoder.StackDepth())
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return values
		}
		require.NoError(t, err, "%s", text)
		switch kind := token.Kind(); {
		case kind == ']':
			values[decoder.StackPointer()] = fmt.Sprint(read, " items")
		case kind == '[' || kind == '{' || kind == '}':
		case within == '{' && read%2 == 0: // a member's name
		default:
			values[decoder.StackPointer()] = token.String()
		}
	}
}
