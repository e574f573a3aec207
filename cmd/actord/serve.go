package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"strings"

	"github.com/actord/actord/server"
)

// serverFlags override the config file.
type serverFlags struct {
	Data        string            `placeholder:"DIR" help:"The data folder (default: actord-data)."`
	Listen      string            `placeholder:"ADDR" help:"The address to listen on (default: 127.0.0.1:8470)."`
	Service     map[string]string `placeholder:"NAME=URL" help:"An outside service that handlers may call."`
	Hook        map[string]string `placeholder:"NAME=VARIABLE" help:"The environment variable that holds a webhook's secret."`
	AllowOrigin []string          `placeholder:"URL" help:"Another web origin whose pages may call the server."`
	TrustProxy  []string          `placeholder:"IP|CIDR" help:"A proxy whose X-Forwarded-For names the client."`
	Config      string            `placeholder:"FILE" help:"A TOML file of settings."`
	Cache       string            `placeholder:"DIR" help:"The folder for compiled modules (default: cache in the data folder)."`

	AcceptJournalLoss bool `env:"-" help:"Start although the journal has lost records or node.db is gone, and serve what is left."`

	LogFormat  string     `enum:"text,json" default:"text" help:"text or json."`
	LogLevel   slog.Level `default:"info" help:"debug, info, warn or error."`
	OTLP       string     `env:"ACTORD_OTLP,OTEL_EXPORTER_OTLP_ENDPOINT" placeholder:"URL" help:"A collector to send traces to, over OTLP/HTTP."`
	CPUProfile string     `placeholder:"FILE" help:"Write a CPU profile of the whole run."`
}

func (f *serverFlags) config(t *terminal) (server.Config, error) {
	config := server.DefaultConfig()
	if f.Config != "" {
		if err := config.Load(f.Config); err != nil {
			return config, err
		}
	}
	config.DataDir, config.Address, config.CacheDir = cmp.Or(f.Data, config.DataDir), cmp.Or(f.Listen, config.Address), f.Cache
	config.AcceptJournalLoss = f.AcceptJournalLoss
	for name, url := range f.Service {
		service := config.Services[name]
		service.URL = url
		config.Services[name] = service
	}
	for name, variable := range f.Hook {
		if err := config.SetHookSecret(name, variable); err != nil {
			return config, err
		}
	}
	for _, origin := range f.AllowOrigin {
		config.Origins = append(config.Origins, strings.TrimSuffix(origin, "/"))
	}
	config.TrustedProxies = append(config.TrustedProxies, f.TrustProxy...)
	config.OTLP = cmp.Or(f.OTLP, config.OTLP)
	options := &slog.HandlerOptions{Level: f.LogLevel}
	if config.Log = slog.New(slog.NewTextHandler(t.err, options)); f.LogFormat == "json" {
		config.Log = slog.New(slog.NewJSONHandler(t.err, options))
	}
	return config, nil
}

// serve runs a server until a signal comes. ready is told its URL.
func (f *serverFlags) serve(t *terminal, config server.Config, ready func(s *server.Server, url string)) error {
	tuneRuntime()
	if f.CPUProfile != "" {
		file, err := os.Create(f.CPUProfile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	s, err := server.Open(t.ctx, config)
	if err != nil {
		return err
	}
	listener, err := config.Listen(t.ctx)
	if err != nil {
		s.Close(t.ctx)
		return err
	}
	url := "http://" + listener.Addr().String()
	if config.TLSCert != "" {
		url = "https://" + listener.Addr().String()
	}
	fmt.Fprintf(t.out, "actord is serving %s from %s; open that in a browser for the console\n", url, config.DataDir)
	ready(s, url)
	return s.Serve(t.ctx, listener)
}

// tuneRuntime yields to the runtime's own variables.
func tuneRuntime() {
	// A goroutine in a system call keeps its scheduler slot for a while, so many
	// tenants need more slots than there are cores.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(4 * runtime.GOMAXPROCS(0))
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
}

type serveCommand struct {
	serverFlags
	AdminToken string    `placeholder:"TOKEN" help:"The admin token, in the place of any earlier one (default: the last one, or one made and kept in the data folder)."`
	TLSCert    string    `placeholder:"FILE" help:"A certificate chain, to serve HTTPS."`
	TLSKey     string    `placeholder:"FILE" help:"Its key."`
	NATS       natsFlags `embed:"" group:"NATS"`
}

func (c *serveCommand) Run(t *terminal) error {
	config, err := c.config(t)
	if err != nil {
		return err
	}
	config.AdminToken = c.AdminToken
	config.TLSCert, config.TLSKey = cmp.Or(c.TLSCert, config.TLSCert), cmp.Or(c.TLSKey, config.TLSKey)
	c.NATS.apply(&config.NATS)
	return c.serve(t, config, func(*server.Server, string) {
		if c.AdminToken != "" {
			return
		}
		file := filepath.Join(config.DataDir, server.AdminTokenFile)
		advice := fmt.Sprintf("export ACTORD_TOKEN=$(cat %s)", shellQuote(file))
		if _, err := os.Stat(file); err != nil {
			advice = "set ACTORD_TOKEN to the admin token that was last given in ACTORD_ADMIN_TOKEN"
		}
		fmt.Fprintf(t.out, "For client commands:\n  %s\n", advice)
	})
}
