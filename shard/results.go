package shard

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strconv"

	"github.com/actord/actord/app"
)

// Result is how a call ended.
type Result struct {
	Err   error
	Reply Reply
	// Wrote says that the call changed something, and Replayed that it did so on an earlier arrival.
	Wrote, Replayed bool
	// CallWrote says of an operation that one of its own calls may have changed something, even if it then failed.
	CallWrote bool
}

// Reply is what a call that succeeded tells its caller. It is empty for a repeat whose reply was not kept.
type Reply struct {
	// Value is the handler's result, as checked JSON.
	Value []byte
	// Version and Position are the stream's and the tenant's after a command, and Events the types that it stored.
	Version, Position int64
	Events            []string
	// OfCommand is false for an operation's reply, which has only a Value.
	OfCommand bool
	// Encoded is the whole reply as JSON, where that exists already. A reply that
	// comes from a once record or from another node has nothing else.
	Encoded []byte
}

// commandReply copies the result out of decision, whose one buffer would keep the aggregate's whole state alive.
func commandReply(version, position int64, decision *app.Response) Reply {
	reply := Reply{Value: bytes.Clone(decision.Result), Version: version, Position: position, OfCommand: true}
	for _, fact := range decision.Facts {
		reply.Events = append(reply.Events, fact.Type)
	}
	return reply
}

// Empty reports whether there is no reply.
func (r *Reply) Empty() bool { return r.Value == nil && r.Encoded == nil }

// size is about the length of the reply's JSON.
func (r *Reply) size() int {
	if r.Value == nil {
		return len(r.Encoded)
	}
	size := len(`{"version":0,"position":0,"events":[],"result":}`) + len(r.Value)
	for _, event := range r.Events {
		size += len(event) + len(`"",`)
	}
	return size
}

// JSON returns the reply as clients get it and once records store it, or nil if it is empty.
func (r *Reply) JSON() []byte {
	if r.Encoded != nil || r.Value == nil {
		return r.Encoded
	}
	const roomForDigits = 32
	return r.AppendMembers(append(make([]byte, 0, r.size()+roomForDigits), '{'))
}

// AppendMembers completes a JSON object that has begun in out with the members of a reply that is not empty.
// Nothing needs escaping: event types are plain names, and Value is JSON already.
func (r *Reply) AppendMembers(out []byte) []byte {
	if r.Encoded != nil {
		return append(out, r.Encoded[1:]...)
	}
	if r.OfCommand {
		out = strconv.AppendInt(append(out, `"version":`...), r.Version, 10)
		out = strconv.AppendInt(append(out, `,"position":`...), r.Position, 10)
		out = append(out, `,"events":[`...)
		for i, event := range r.Events {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(append(append(out, '"'), event...), '"')
		}
		out = append(out, "],"...)
	}
	return append(append(append(out, `"result":`...), r.Value...), '}')
}

// Answer returns the reply as a handler that made the call gets it.
func (r *Reply) Answer() (*app.Answer, error) {
	if r.Value != nil {
		return &app.Answer{Version: r.Version, Events: r.Events, Body: r.Value}, nil
	}
	var decoded struct {
		Version int64          `json:"version"`
		Events  []string       `json:"events"`
		Result  jsontext.Value `json:"result"`
	}
	err := json.Unmarshal(r.Encoded, &decoded)
	return &app.Answer{Version: decoded.Version, Events: decoded.Events, Body: decoded.Result}, err
}
