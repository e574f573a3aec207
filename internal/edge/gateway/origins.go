package gateway

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/rs/cors"

	"github.com/actord/actord/app"
)

func checkOrigins(origins []string) error {
	for _, origin := range origins {
		if u, err := url.Parse(origin); err != nil || u.Host == "" || origin != strings.ToLower(u.Scheme+"://"+u.Host) || strings.Contains(origin, "*") {
			return fmt.Errorf("the origin %q must look like https://app.example.com, in lower case and without a path", origin)
		}
	}
	return nil
}

// shareWith answers the questions that browsers ask on behalf of other origins.
func shareWith(origins []string, handler http.Handler) http.Handler {
	if len(origins) == 0 {
		return handler
	}
	return cors.New(cors.Options{
		AllowedOrigins: origins, AllowedMethods: []string{http.MethodGet, http.MethodPost, http.MethodDelete}, AllowedHeaders: []string{"*"},
		ExposedHeaders: []string{"ETag", "Idempotent-Replayed", "Retry-After"}, MaxAge: 600,
	}).Handler(handler)
}

// checkOrigin keeps other sites' pages away. Without tokens that includes those
// that have pointed their name at loopback.
func (g *Gateway) checkOrigin(r *http.Request) error {
	if g.dev && !IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
		return app.Errorf(app.Forbidden, "`actord dev` answers only as localhost, not as %.100q; use `actord serve` for that", r.Host)
	}
	origin := r.Header.Get("Origin")
	// Anyone may link to the console, and load the client.
	if origin == "" && (!g.dev || r.URL.Path == "/") || r.URL.Path == "/actord.js" || slices.Contains(g.config.Origins, origin) {
		return nil
	}
	_, host, _ := strings.Cut(origin, "://")
	site := r.Header.Get("Sec-Fetch-Site")
	// A proxy may have changed the host, and then only the browser knows.
	if site != "same-origin" && (origin != "" && host != r.Host || site != "" && site != "none") {
		return app.Errorf(app.Forbidden, "requests from other web origins are refused; start the server with --allow-origin %.100s", cmp.Or(origin, "URL"))
	}
	return nil
}

// IsLoopback reports whether host can only mean this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost")
}
