package node

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"regexp"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/shard"
)

// ClientCall makes a client's message a call. key is nil if there is none.
func ClientCall(deployed *catalog.Catalog, m app.Message, cause app.Cause, key *string) *shard.Call {
	return keyed(shard.Resolve(deployed, m, catalog.For(cause.Caller.Role)), cause, key)
}

func keyed(call *shard.Call, cause app.Cause, key *string) *shard.Call {
	call.Cause = cause
	switch {
	case call.Refused != nil:
	case key != nil && cause.Caller.Role == app.Public && app.Guessable(*key):
		call.Refused = app.Errorf(app.Invalid, "Idempotency-Key: without a token it is all that tells callers apart, so it must be random "+
			"and have at least %d characters, as a UUID does", app.MinRandomBytes)
	case key != nil:
		call.Refused = app.CheckKey(*key)
		call.Once = &shard.Once{
			ID: shard.KeyIdentity(cause.Caller, call.Target, *key), Digest: shard.Digest(call.Payload), Window: call.Endpoint.Window,
		}
	case call.Endpoint.NeedsKey:
		call.Refused = app.Errorf(app.Invalid, "Idempotency-Key: %s needs one, so that it can be repeated safely", call.Endpoint)
	}
	return call
}

var strictly = json.RejectUnknownMembers(true)

// LineCall is ClientCall for what ParseLine gives, which must run on the actor.
func LineCall(deployed *catalog.Catalog, m app.Message, cause app.Cause, key *string) *shard.Call {
	call := ClientCall(deployed, m, cause, key)
	if call.Operates() {
		call.Refused = app.Errorf(app.Invalid, "%s is an operation, and a line takes only a command or a transaction", call.Endpoint)
	}
	return call
}

// ParseLine reads a command or a transaction in the form of a batch's line.
func ParseLine(tenant string, text []byte) (m app.Message, key *string, err error) {
	var fields struct {
		Aggregate   string         `json:"aggregate"`
		ID          string         `json:"id"`
		Command     string         `json:"command"`
		Transaction string         `json:"transaction"`
		Payload     jsontext.Value `json:"payload"`
		Key         *string        `json:"key"`
	}
	if err := json.Unmarshal(text, &fields, strictly); err != nil {
		return m, nil, catalog.Misshapen(err)
	}
	for _, field := range [][2]string{{"aggregate", fields.Aggregate}, {"id", fields.ID}, {"command", fields.Command}} {
		if fields.Transaction != "" && field[1] != "" {
			return m, nil, app.Errorf(app.Invalid, "a transaction has no field %q", field[0])
		} else if fields.Transaction == "" && field[1] == "" {
			return m, nil, app.Errorf(app.Invalid, "the field %q is missing", field[0])
		}
	}
	if fields.Payload.Kind() == 'n' {
		fields.Payload = nil
	}
	target := app.Target{Tenant: tenant, Aggregate: fields.Aggregate, ID: fields.ID, Name: cmp.Or(fields.Command, fields.Transaction)}
	return app.Message{Target: target, Payload: fields.Payload}, fields.Key, nil
}

var traceparent = regexp.MustCompile(`^00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$`)

// Traceparent returns a header's value if it is a W3C trace context, and else nothing.
func Traceparent(header string) string {
	if header != "" && traceparent.MatchString(header) {
		return header
	}
	return ""
}
