package server

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/edge/gateway"
	"github.com/actord/actord/reactions"
)

// Service is an outside HTTP service that handlers may call.
type Service = reactions.Service

// Identity describes a provider whose tokens count as users'.
type Identity = gateway.Identity

// Rates bounds requests per second.
type Rates = gateway.Rates

// Config describes a Server. Start from DefaultConfig.
type Config struct {
	DataDir string
	// CacheDir keeps compiled modules. By default it is inside DataDir.
	CacheDir string
	Address  string
	// TLSCert and TLSKey are PEM files, which are read again when they change.
	TLSCert, TLSKey string
	// Origins are the other web origins whose pages may call the server.
	Origins []string
	// TrustedProxies are the addresses and networks whose X-Forwarded-For names the client.
	TrustedProxies []string
	Identity       Identity
	Rates          Rates
	// Hooks holds the secrets of webhooks, by name.
	Hooks map[string][]byte
	// Dev needs no tokens, and refuses other hosts and web origins. It also
	// refuses a data folder that has been opened without it.
	Dev bool
	// AdminToken replaces the data folder's, which then never works again. If the
	// folder has none and this is empty, one is made and kept in AdminTokenFile.
	AdminToken string
	// DrainTime is how long a stop waits for requests and attempts.
	DrainTime time.Duration
	Limits    app.Limits
	Services  map[string]Service
	NATS      NATS
	// OTLP is the URL of a collector for traces. Without it there are none.
	OTLP string
	Log  *slog.Logger

	// Native and WASM are deployed before any work resumes. Native modules, such
	// as an *sdk.Module, run in this process without limits on time or memory,
	// and are not stored.
	Native []app.Module
	WASM   [][]byte
	// Force lets them remove aggregates, event types and fields that stored data may need.
	Force bool
	// AcceptJournalLoss opens a data folder whose journal has lost records of unknown tenants.
	AcceptJournalLoss bool
}

// DefaultConfig returns the settings of `actord serve`.
func DefaultConfig() Config {
	return Config{
		DataDir: "actord-data", Address: "127.0.0.1:8470", DrainTime: 10 * time.Second,
		Limits: app.DefaultLimits(), Services: map[string]Service{}, Hooks: map[string][]byte{}, Rates: gateway.DefaultRates(),
	}
}

// SetHookSecret gives a webhook the secret that an environment variable holds.
func (c *Config) SetHookSecret(name, variable string) error {
	secret, err := secretIn(variable)
	if c.Hooks[name] = []byte(secret); err != nil {
		return fmt.Errorf("the secret of webhook %s: %w", name, err)
	}
	return nil
}

func secretIn(variable string) (string, error) {
	if secret := strings.TrimSpace(os.Getenv(variable)); secret != "" {
		return secret, nil
	}
	// Someone may have written the secret itself here, so show little of it.
	if strings.ToUpper(variable) != variable || strings.Contains(variable, " ") {
		variable = "that it names"
	}
	return "", fmt.Errorf("the environment variable %s is not set", variable)
}
