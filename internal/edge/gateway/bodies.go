package gateway

import (
	"bytes"
	"errors"
	"io"

	"github.com/actord/actord/app"
)

// smallBodyBytes is less than a connection costs anyway.
const smallBodyBytes = 8 << 10

var byteOrderMark = []byte("\uFEFF")

func tooLarge(what string, limit int) error {
	return app.Errorf(app.TooLarge, "the %s is past the limit of %d bytes", what, limit)
}

func (g *Gateway) readBody(r *request, limit int) ([]byte, error) {
	body, err := g.readRawBody(r, limit)
	if err == nil {
		err = r.outdated() // a client can take its time over a body
	}
	return bytes.TrimPrefix(body, byteOrderMark), err
}

// readRawBody takes memory as the body arrives, so a sender that stalls holds at most twice what it has sent.
func (g *Gateway) readRawBody(r *request, limit int) ([]byte, error) {
	most := int(r.ContentLength)
	if most > limit {
		return nil, tooLarge("body", limit)
	} else if most < 0 {
		most = limit + 1
	}
	body, charged := make([]byte, 0, min(most, smallBodyBytes)), 0
	for len(body) < most {
		if len(body) == cap(body) {
			room := min(2*len(body), most)
			if err := g.buffer(r, int64(room-charged)); err != nil {
				return nil, err
			}
			body, charged = append(make([]byte, 0, room), body...), room
		}
		n, err := r.Body.Read(body[len(body):cap(body)])
		if body = body[:len(body)+n]; errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, app.Errorf(app.Invalid, "the body could not be read: %v", err)
		}
	}
	if len(body) > limit {
		return nil, tooLarge("body", limit)
	}
	return body, nil
}
