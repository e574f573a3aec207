// Package console is the web console: static files that call the HTTP API with the admin token.
package console

import (
	"cmp"
	"embed"
	"net/http"
)

//go:embed web
var files embed.FS

// policy lets no text become code, whatever a page does with it.
const policy = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Handler serves the page at / and its files below /console/.
func Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-cache")
		http.ServeFileFS(w, r, files, "web/"+cmp.Or(r.PathValue("name"), "index.html"))
	})
}
