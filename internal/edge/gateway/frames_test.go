package gateway_test

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
)

// FuzzSocketFrames sends each line as a frame. All answers must be JSON, and the socket must go on.
func FuzzSocketFrames(f *testing.F) {
	f.Add(`{"ref":1,"type":"command","aggregate":"cell","id":"a","name":"add","payload":{"n":1},"key":"k"}`)
	f.Add(`{"ref":"o","type":"operation","name":"single","payload":null}` + "\n" + `{"ref":2,"type":"query","name":"q","eventual":true}`)
	f.Add(`{"ref":1,"type":"subscribe","name":"notes","after":1}` + "\n" + `{"ref":1,"type":"cancel"}`)
	f.Add(`{"ref":1,"type":"join","name":"lobby","id":"hall"}` + "\n" + `{"ref":1,"type":"say","payload":[1]}`)
	f.Add(`{"ref":1,"type":"subscribe","after":-1}` + "\n" + `{"ref":1,"type":"subscribe"}`)
	f.Add("{\"ref\":\"\xff\"}\n{\"ref\":1e999,\"ref\":2}\n\n[")
	w := NewWith(f, fixture.Module)
	web := httptest.NewServer(w)
	f.Cleanup(web.Close)
	f.Fuzz(func(t *testing.T, text string) {
		const last = `"the last"`
		for _, word := range []string{"misbehave", "steps", "fill", "scribble", last} {
			if strings.Contains(text, word) {
				return // natively, nothing would stop these
			}
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		s := Dial(t, web.URL, w.Tenant, w.Client.Token)
		s.SetReadLimit(-1)
		go func() {
			for frame := range strings.SplitSeq(text+"\n"+`{"type":"ping","ref":`+last+`}`, "\n") {
				_ = s.Write(ctx, websocket.MessageText, []byte(frame)) // the reader finds out
			}
		}()
		for {
			var answer struct {
				Ref  jsontext.Value `json:"ref"`
				Type string         `json:"type"`
			}
			_, frame, err := s.Read(ctx)
			if err == nil {
				err = json.Unmarshal(frame, &answer)
			}
			require.NoError(t, err, "the answer %q", frame)
			require.NotEmpty(t, answer.Type, "the answer %q", frame)
			if string(answer.Ref) == last {
				return
			}
		}
	})
}
