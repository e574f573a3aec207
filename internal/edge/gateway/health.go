package gateway

import (
	"net/http"
)

func healthy(w http.ResponseWriter) { writeBody(w, http.StatusOK, []byte(`{"status":"ok"}`)) }

func (g *Gateway) health(r *request) error {
	healthy(r.w)
	return nil
}

func (g *Gateway) readiness(r *request) error {
	if g.draining.Err() != nil {
		return errStopping
	}
	if g.cluster != nil {
		if err := g.cluster.Ready(); err != nil {
			return err
		}
	}
	if err := g.node.Restorer.Serving(); err != nil {
		return err
	}
	if err := g.node.Folder.CheckDisk(); err != nil {
		return err
	}
	return g.health(r)
}

// Unready answers for a node that is alive but cannot serve yet.
func Unready(why error, origins []string) http.Handler {
	return shareWith(origins, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/healthz" {
			healthy(w)
		} else {
			writeFailure(w, r, why)
		}
	}))
}
