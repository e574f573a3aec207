package cluster

import (
	"bytes"
	"context"
	"io"
	"math"
	"net/http"

	"github.com/fxamacker/cbor/v2"
	"golang.org/x/sync/errgroup"

	"github.com/actord/actord/app"
)

// What nodes ask of each other, besides the requests that they forward.
const (
	peerPrefix   = "/peer/"
	requestPath  = "/peer/parcel"
	prefetchPath = "/peer/prepare"
	handOverPath = "/peer/handover"
	revisionPath = "/peer/revision"
	awakePath    = "/peer/awake"
	pausePath    = "/peer/hold"
	stopPath     = "/peer/stop"
	forgetPath   = "/peer/forget"
)

// peers is the other nodes, with a connection to each.
type peers struct {
	*members
	tunnels *tunnels
}

type none struct{}

// Strings travel as bytes, since errors may quote what is not UTF-8.
var (
	encoding, _ = cbor.EncOptions{String: cbor.StringToByteString}.EncMode()
	decoding, _ = cbor.DecOptions{ByteStringToString: cbor.ByteStringToStringAllowed, MaxArrayElements: math.MaxInt32}.DecMode()
)

type answer[T any] struct {
	Value   T
	Failure *app.Error
}

func handle[In, Out any](mux *http.ServeMux, path string, serve func(context.Context, In) (Out, error)) {
	mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		var in In
		var out answer[Out]
		err := decoding.NewDecoder(r.Body).Decode(&in)
		if err == nil {
			out.Value, err = serve(r.Context(), in)
		}
		out.Failure = toWire(err)
		_ = encoding.NewEncoder(w).Encode(&out)
	})
}

// errUnanswered means that nobody knows whether the other node acted.
var errUnanswered = app.Errorf(app.Moved, "the tenant's node did not answer, so the outcome is unknown; repeat the request with the same key")

func callPeer[Out, In any](ctx context.Context, peer http.RoundTripper, path string, in In) (Out, error) {
	var out answer[Out]
	body, err := encoding.Marshal(in)
	if err != nil {
		return out.Value, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, path, bytes.NewReader(body))
	if err != nil {
		return out.Value, err
	}
	response, err := peer.RoundTrip(request)
	if err != nil {
		return out.Value, errUnanswered
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil || decoding.Unmarshal(body, &out) != nil {
		return out.Value, errUnanswered
	}
	return out.Value, fromWire(out.Failure)
}

// callPeers calls all other nodes at once. It returns their answers, which are zero where a call failed, and the first failure.
func callPeers[Out, In any](ctx context.Context, p *peers, path string, in In) ([]Out, error) {
	members := p.view.Load().members
	answers := make([]Out, len(members))
	var asking errgroup.Group
	for i, m := range members {
		if m.ID != p.id {
			asking.Go(func() (err error) {
				answers[i], err = callPeer[Out](ctx, p.tunnels.to(m.ID), path, in)
				return err
			})
		}
	}
	return answers, asking.Wait()
}

// toWire gives an error the form in which it travels between nodes.
func toWire(err error) *app.Error {
	if err == nil {
		return nil
	}
	return app.AsError(err, app.Unavailable)
}

func fromWire(failure *app.Error) error {
	if failure == nil {
		return nil
	}
	return failure
}
