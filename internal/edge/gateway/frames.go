package gateway

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strconv"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/shard"
)

// maxRefBytes bounds what a client can have repeated in every frame.
const maxRefBytes = 64

// frame is what a client sends. docs/sockets.md says which fields each type has.
type frame struct {
	Ref       jsontext.Value `json:"ref"`
	Type      string         `json:"type"`
	Name      string         `json:"name"`
	Aggregate string         `json:"aggregate"`
	ID        string         `json:"id"`
	Payload   jsontext.Value `json:"payload"`
	Key       *string        `json:"key"`
	After     int64          `json:"after"`
	Era       *int64         `json:"era"`
	Eventual  bool           `json:"eventual"`

	size int64
	// err is set for a frame that only gets an error.
	err error
}

func parseFrame(text []byte) *frame {
	f := &frame{size: int64(len(text))}
	if err := json.Unmarshal(text, f, json.RejectUnknownMembers(true)); err != nil {
		var known struct {
			Ref jsontext.Value `json:"ref"`
		}
		// The error must find its request if it can, or a client would wait for ever.
		_ = json.Unmarshal(text, &known, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
		f.Ref, f.err = known.Ref, catalog.Misshapen(err)
	}
	if kind := f.Ref.Kind(); kind != '"' && kind != '0' || len(f.Ref) > maxRefBytes || !f.Ref.IsValid() {
		f.Ref, f.err = nil, cmp.Or(f.err, error(app.Errorf(app.Invalid, "ref: must be a number or a string of up to %d bytes", maxRefBytes)))
	}
	if f.Payload.Kind() == 'n' {
		f.Payload = nil
	}
	return f
}

// answerFrame puts the ref and a type before the members of a JSON object.
func answerFrame(ref []byte, kind string, object []byte) []byte {
	out := append(make([]byte, 0, 48+len(object)), '{')
	if ref != nil {
		out = append(append(append(out, `"ref":`...), ref...), ',')
	}
	if kind != "" {
		out = append(append(append(out, `"type":"`...), kind...), `",`...)
	}
	if len(object) <= len("{}") {
		return append(out[:len(out)-1], '}')
	}
	return append(out, object[1:]...)
}

func errorFrame(ref []byte, err error) []byte {
	problem, _ := marshal(problemOf(err))
	return answerFrame(ref, "error", problem)
}

func resultFrame(ref []byte, result shard.Result) []byte {
	if result.Err != nil {
		return errorFrame(ref, result.Err)
	}
	out := answerFrame(ref, "reply", result.Reply.JSON())
	if result.Replayed {
		out = append(out[:len(out)-1], `,"replayed":true}`...)
	}
	return out
}

func eventFrame(ref []byte, item node.Item) []byte {
	out := append(append(make([]byte, 0, 64+len(item.JSON)), `{"ref":`...), ref...)
	out = strconv.AppendInt(append(out, `,"type":"event","position":`...), item.Position, 10)
	out = strconv.AppendInt(append(out, `,"era":`...), item.Era, 10)
	return append(append(append(out, `,"data":`...), item.JSON...), '}')
}
