package sdk

import (
	"strings"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/codec"
)

// Request is an outside call. Path starts with "/", may have a query, and is
// added to the service's base URL.
type Request = app.HTTPRequest

// Header is one HTTP header line.
type Header = app.Header

// Response is a service's answer, of any status. Redirects are not followed.
type Response struct {
	Status  int
	Headers []Header
	Body    []byte
}

// Header returns the first header of that name, or "".
func (r Response) Header(name string) string {
	for _, header := range r.Headers {
		if strings.EqualFold(header.Name, name) {
			return header.Value
		}
	}
	return ""
}

// Fetch calls a service that the operator named. The call happens now, and
// again if the attempt runs again: call outside first, and dispatch last.
func (a *Attempt) Fetch(request Request) (Response, error) {
	answer, err := a.do(&app.Effect{Kind: app.Fetch, HTTP: &request}, nil)
	if err != nil {
		return Response{}, err
	}
	return Response{int(answer.Status), answer.Headers, answer.Body}, nil
}

// Post is Fetch with a JSON body and key as the Idempotency-Key header.
func Post[T any](a *Attempt, service, path, key string, body T) (Response, error) {
	encoded, err := codec.Marshal(body)
	if err != nil {
		return Response{}, err
	}
	return a.Fetch(Request{
		Service: service, Method: "POST", Path: path, Body: encoded,
		Headers: []Header{{Name: "Content-Type", Value: "application/json"}, {Name: "Idempotency-Key", Value: key}},
	})
}

// Decode reads a JSON response into a T as encoding/json does, so T may come from the
// provider's own SDK. An untagged field also answers to its name in snake case.
func Decode[T any](r Response) (T, error) { return codec.Foreign[T](r.Body) }
