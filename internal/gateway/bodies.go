package gateway

import (
	"bytes"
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
	return bytes.TrimPrefix(body, byteOrderMark), err
}

func (g *Gateway) readRawBody(r *request, limit int) (body []byte, err error) {
	size := r.ContentLength
	switch {
	case size > int64(limit):
		return nil, tooLarge("body", limit)
	case size < 0:
		err = g.buffer(r, int64(limit))
	case size > smallBodyBytes:
		err = g.buffer(r, size)
	}
	if err != nil {
		return nil, err
	}
	if size < 0 {
		body, err = io.ReadAll(io.LimitReader(r.Body, int64(limit)+1))
	} else {
		body = make([]byte, size)
		_, err = io.ReadFull(r.Body, body)
	}
	switch {
	case err != nil:
		return nil, app.Errorf(app.Invalid, "the body could not be read: %v", err)
	case len(body) > limit:
		return nil, tooLarge("body", limit)
	}
	return body, nil
}
