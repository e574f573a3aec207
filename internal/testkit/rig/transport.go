package rig

import (
	"fmt"
	"net/http"
	"net/http/httptest"
)

// Transport answers requests from a handler, without a socket.
type Transport struct {
	Handler http.Handler
}

// RoundTrip implements http.RoundTripper. A handler's panic is a broken
// connection, as it is on a real server.
func (t Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	incoming := request.Clone(request.Context())
	if incoming.RequestURI = incoming.URL.RequestURI(); incoming.Body == nil {
		incoming.Body = http.NoBody
	} else if incoming.ContentLength == 0 {
		incoming.ContentLength = -1
	}
	recorder, done := httptest.NewRecorder(), make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("the connection broke: %v", cause)
			}
		}()
		t.Handler.ServeHTTP(recorder, incoming)
		done <- request.Context().Err()
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, err
		}
		return recorder.Result(), nil
	case <-request.Context().Done():
		return nil, request.Context().Err()
	}
}
