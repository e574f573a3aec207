// Web serves the booking page, and stands in for a sign-in: it gives each new
// visitor a user token. All else goes from the browser straight to actord.
package main

import (
	"crypto/rand"
	"embed"
	"encoding/json"
	"flag"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
)

const tenant = "theatre"

//go:embed index.html page.js
var page embed.FS

func main() {
	listen := flag.String("listen", "127.0.0.1:8480", "the address to listen on")
	actord := flag.String("actord", "http://127.0.0.1:8470", "the server, whose admin token is in ACTORD_TOKEN")
	flag.Parse()
	log.Printf("open http://%s", *listen)
	server := &http.Server{Addr: *listen, Handler: site(client.New(*actord, os.Getenv("ACTORD_TOKEN"))), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

func site(actord *client.Client) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(page))
	mux.HandleFunc("POST /session", func(w http.ResponseWriter, r *http.Request) {
		subject := rand.Text()
		minted, err := actord.Mint(r.Context(), client.TokenRequest{Subject: subject, Tenants: []string{tenant}, Role: app.User})
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		_ = json.NewEncoder(w).Encode(map[string]string{"url": actord.URL, "tenant": tenant, "subject": subject, "token": minted.Token})
	})
	return mux
}
