package gateway

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/actord/actord/app"
	"github.com/actord/actord/shard"
)

var quotedEscapes = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

// key returns the request's idempotency key, which may be bare or quoted.
func (r *request) key() (key *string, err error) {
	values := r.Header["Idempotency-Key"]
	if len(values) == 0 {
		return nil, nil
	}
	if len(values) > 1 {
		return nil, app.Errorf(app.Invalid, "Idempotency-Key: given more than once")
	}
	if text := values[0]; len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"' {
		return new(quotedEscapes.Replace(text[1 : len(text)-1])), nil
	}
	return &values[0], nil
}

// expectedVersion reads If-Match, and If-None-Match: * as version 0.
func (r *request) expectedVersion() (*shard.Expectation, error) {
	match, none := r.Header["If-Match"], r.Header["If-None-Match"]
	switch {
	case len(match)+len(none) == 0:
		return nil, nil
	case len(match)+len(none) > 1 || len(none) == 1 && none[0] != "*":
		return nil, app.Errorf(app.Invalid, "give one If-Match, or If-None-Match: *")
	case len(none) == 1:
		return &shard.Expectation{Era: shard.Any}, nil
	case match[0] == "*":
		return &shard.Expectation{Version: shard.Any, Era: shard.Any}, nil
	}
	version, era, ok := parseInEra(strings.Trim(match[0], `"`))
	if !ok {
		return nil, app.Errorf(app.Invalid, `If-Match: %.40q is not an ETag of this server, such as "3"`, match[0])
	}
	return &shard.Expectation{Version: version, Era: era}, nil
}

// appendInEra writes a version or a position so that it means nothing in another era.
func appendInEra(out []byte, n, era int64) []byte {
	if out = strconv.AppendInt(out, n, 10); era != 0 {
		out = strconv.AppendInt(append(out, '-'), era, 10)
	}
	return out
}

// parseInEra also takes * for any era.
func parseInEra(text string) (n, era int64, ok bool) {
	first, second, _ := strings.Cut(text, "-")
	n, err := strconv.ParseInt(first, 10, 64)
	if second == "*" {
		return n, shard.Any, err == nil
	}
	era, errEra := strconv.ParseInt(cmp.Or(second, "0"), 10, 64)
	return n, era, err == nil && errEra == nil && era >= 0
}
