package gateway_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/slow"
)

func dial(t *testing.T, w *World) *Socket { return Dial(t, listen(t, w).URL, w.Tenant, w.Caller.Token) }

func TestASocketRunsPipelinedCommandsInOrderAndOnce(t *testing.T) {
	w := New(t)
	s := dial(t, w.AsUser("ann", ""))
	const count = 300
	for i := range 2 * count {
		s.Send(fmt.Sprintf(`{"ref":%d,"type":"command","aggregate":"cell","id":"a","name":"user_add","payload":{"n":1},"key":"k%d"}`, i, i%count))
	}
	for i := range 2 * count {
		frame := s.Expect(fmt.Sprintf(`{"ref":%d,"type":"reply","version":%d,`, i, i%count+1))
		require.Equal(t, i >= count, strings.Contains(frame, `"replayed":true`), "it is replayed")
	}
	for frame, want := range map[string]string{
		`{"ref":"o","type":"operation","name":"user_script"}`:                                         `{"ref":"o","type":"reply","result":`,
		`{"ref":1,"type":"command","aggregate":"cell","id":"a","name":"add","payload":{"n":1}}`:       `"code":"not_found"`,
		`{"ref":1,"type":"command","aggregate":"cell","id":"b","name":"user_add","payload":{"n":-1}}`: `"rejection":"Negative"`,
		`{"ref":1,"type":"command","name":"user_script"}`:                                             "a command has one",
		`{"ref":2,"type":"ping","colour":1}`:                                                          `{"ref":2,"type":"error"`,
		`{"type":"ping"}`:                                                                             "ref: must be", `{`: "malformed JSON", `{"ref":1,"type":"x"}`: "is not command",
		`{"ref":1,"type":"subscribe"}`: "needs a backend token", `{"ref":1,"type":"subscribe","name":"staff_notes"}`: "there are: notes, public_notes",
	} {
		s.Send(frame)
		s.Expect(want)
	}
	s.Send(`{"ref":1,"type":"command","aggregate":"cell","id":"a","name":"user_note","payload":{"text":"` + strings.Repeat("x", 1<<20) + `"}}`)
	s.Expect("too_large", "1048576")
	s.Expect("StatusMessageTooBig")
	require.Len(t, w.Events(), count)
}

func TestAFeedShowsEachCallerTheirOwnAndNeverSkipsAFailure(t *testing.T) {
	w := New(t)
	note := func(text string) { w.Run("a", "note", JSON(fixture.Noted{Text: text})) }
	note("old")
	ann, bob := dial(t, w.AsUser("ann", "")), dial(t, w.AsUser("bob", ""))
	ann.Send(`{"ref":1,"type":"subscribe","name":"notes"}`)
	bob.Send(`{"ref":1,"type":"subscribe","name":"notes","after":1}`)
	ann.Expect(`{"ref":1,"type":"reply"}`)
	bob.Expect(`{"ref":1,"type":"reply"}`)
	for _, text := range []string{"ann:one", "bob:two", "all", "poison", "later"} {
		note(text)
		w.Add("a", 1)
	}
	ann.Expect(`{"ref":1,"type":"event","position":1,"era":0,"data":"old"}`)
	ann.Expect(`"position":2,"era":0,"data":"one"`)
	bob.Expect(`"position":4,"era":0,"data":"two"`)
	for _, s := range []*Socket{ann, bob} {
		s.Expect(`"position":6,"era":0,"data":"all"`)
		s.Expect(`{"ref":1,"type":"error"`, "the request failed: handler failed")
	}
	events := w.Anonymous().HTTP("GET", "feeds/notes?access_token="+w.AsUser("bob", "").Caller.Token, "", "Accept", "text/event-stream", "Last-Event-ID", "1")
	require.Contains(t, events.Body, ":\n\nid: 4\ndata: \"two\"\n\nid: 6\ndata: \"all\"\n\nevent: problem\n")
}

func TestASocketEndsWithItsTokenAndItsServer(t *testing.T) {
	slow.Test(t)
	w := New(t)
	brief, err := w.Client.Mint(t.Context(), client.TokenRequest{Subject: "ann", Tenants: []string{"acme"}, Role: app.User, TTL: "1m"})
	require.NoError(t, err)
	expiring, lasting := Dial(t, listen(t, w).URL, "acme", brief.Token), dial(t, w)
	w.Clock.Advance(time.Minute)
	expiring.Send(`{"ref":1,"type":"command","aggregate":"cell","id":"a","name":"user_add","payload":{"n":1}}`)
	expiring.Expect(`{"type":"error"`, "the token has expired")
	expiring.Expect("StatusPolicyViolation")
	require.False(t, w.Exists(), "it wrote")
	w.Stop()
	lasting.Expect("the server is stopping")
}

func TestARoomTellsWhoIsThereAndTouchesNoShard(t *testing.T) {
	w := New(t)
	ann, bob, elsewhere := dial(t, w.AsUser("ann", "")), dial(t, w.AsUser("bob", "")), dial(t, w.In("other").AsUser("cy", ""))
	const join = `{"ref":1,"type":"join","name":"lobby","id":"hall"}`
	for _, s := range []*Socket{ann, elsewhere} {
		s.Send(join)
		require.Equal(t, 1, strings.Count(s.Expect(`"type":"reply","self":`), `"info"`), "the members")
	}
	bob.Send(`{"ref":1,"type":"join","name":"lobby","id":"private"}`, `{"ref":1,"type":"say","payload":1}`, join,
		`{"ref":1,"type":"say","payload":"`+strings.Repeat("x", 9000)+`"}`, `{"ref":1,"type":"say","payload":{"typing":true}}`, `{"ref":1,"type":"cancel"}`, join)
	bob.Expect("KeepOut")
	bob.Expect(`"type":"unsaid"`, "must be that of a join")
	bob.Expect(`"info":"ann"`, `"info":"bob"`)
	bob.Expect(`"type":"unsaid"`, "too_large")
	bob.Expect(`"type":"reply"`)
	require.NoError(t, bob.CloseNow())
	for _, want := range []string{`"joined"`, `"data":{"typing":true}`, `"left"`, `"joined"`, `"left"`} {
		ann.Expect(`{"ref":1,"type":`, want, `"info":"bob"`)
	}
	elsewhere.Send(`{"ref":2,"type":"ping"}`)
	elsewhere.Expect(`{"ref":2,"type":"reply"}`)
	require.Empty(t, w.Node.Shards.Awake(), "the awake tenants")
}
