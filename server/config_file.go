package server

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/cluster"
	"github.com/actord/actord/internal/engine/node"
)

// configFile is the TOML form. A missing key keeps the default.
type configFile struct {
	Data      string                 `toml:"data"`
	Listen    string                 `toml:"listen"`
	DrainTime quantity               `toml:"drain_time"`
	Limits    map[string]quantity    `toml:"limits"`
	Services  map[string]serviceFile `toml:"services"`
	NATS      natsFile               `toml:"nats"`
	OTLP      string                 `toml:"otlp"`
	TLSCert   string                 `toml:"tls_cert"`
	TLSKey    string                 `toml:"tls_key"`
	Origins   []string               `toml:"allow_origins"`
	Proxies   []string               `toml:"trusted_proxies"`
	Rates     map[string]quantity    `toml:"rates"`
	Hooks     map[string]hookFile    `toml:"hooks"`
	Identity  struct {
		JWKS        string `toml:"jwks"`
		Issuer      string `toml:"issuer"`
		Audience    string `toml:"audience"`
		TenantClaim string `toml:"tenant_claim"`
		HashTenants bool   `toml:"hash_tenants"`
	} `toml:"identity"`
}

type hookFile struct {
	// Secret names an environment variable.
	Secret string `toml:"secret"`
	Base64 bool   `toml:"base64"`
}

type natsFile struct {
	URL           string   `toml:"url"`
	Publish       bool     `toml:"publish"`
	Ingest        bool     `toml:"ingest"`
	IngestTenants []string `toml:"ingest_tenants"`
	Cluster       bool     `toml:"cluster"`
	Node          string   `toml:"node"`
	Monitors      []string `toml:"monitors"`
	AssumeSync    bool     `toml:"assume_sync"`
	Credentials   string   `toml:"creds"`
	CA            string   `toml:"ca"`
	Cert          string   `toml:"cert"`
	Key           string   `toml:"key"`
	Replicas      quantity `toml:"replicas"`
	LogStreams    quantity `toml:"log_streams"`
	SnapshotAfter quantity `toml:"snapshot_after"`
}

func (f *natsFile) apply(n *NATS) error {
	*n = NATS{
		URL: f.URL, Credentials: f.Credentials, CA: f.CA, Cert: f.Cert, Key: f.Key, Monitors: f.Monitors, AssumeSync: f.AssumeSync,
		Publish: f.Publish, Ingest: f.Ingest, IngestTenants: f.IngestTenants, Cluster: f.Cluster, Node: f.Node,
	}
	return errors.Join(
		f.Replicas.into("nats.replicas", count(&n.Replicas)),
		f.LogStreams.into("nats.log_streams", countUpTo(cluster.MaxLogStreams, &n.LogStreams)),
		f.SnapshotAfter.into("nats.snapshot_after", size(&n.SnapshotBytes)),
	)
}

type serviceFile struct {
	URL      string            `toml:"url"`
	Timeout  quantity          `toml:"timeout"`
	MaxCalls quantity          `toml:"max_calls"`
	Headers  map[string]string `toml:"headers"`
	// SecretHeaders names an environment variable for each header.
	SecretHeaders map[string]string `toml:"secret_headers"`
}

func limitSettings(l *app.Limits) map[string]setting {
	return map[string]setting{
		"command_time":       duration(&l.CommandTime),
		"query_time":         duration(&l.QueryTime),
		"attempt_time":       duration(&l.AttemptTime),
		"idle_time":          duration(&l.IdleTime),
		"once_window":        span(&l.OnceWindow, 1, app.MinOnceWindow),
		"retry_attempts":     count(&l.Retry.Attempts),
		"retry_first":        span(&l.Retry.FirstMillis, time.Millisecond, time.Millisecond),
		"retry_max":          span(&l.Retry.MaxMillis, time.Millisecond, time.Millisecond),
		"chain_depth":        count(&l.ChainDepth),
		"chain_size":         count(&l.ChainSize),
		"json_depth":         count(&l.JSONDepth),
		"body":               size(&l.BodyBytes),
		"state":              size(&l.StateBytes),
		"module":             size(&l.ModuleBytes),
		"guest_memory":       size(&l.GuestBytes),
		"guest_memory_total": size(&l.GuestTotalBytes),
		"queued_requests":    count(&l.QueuedCommands),
		"attempts":           count(&l.Attempts),
		"open_shards":        count(&l.OpenShards),
	}
}

// Load reads a TOML file over c. A relative path counts from the file.
func (c *Config) Load(path string) error {
	saved, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	if err != nil || bytes.Contains(text, []byte{0}) {
		return fmt.Errorf("%s looks like UTF-16 or UTF-32; save it as UTF-8", path)
	}
	var file configFile
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&file)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("%s:%d: unknown key %s", path, line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := malformed.Position()
		return fmt.Errorf("%s:%d: %w", path, line, err)
	}
	if err == nil {
		for _, named := range []*string{&file.Data, &file.TLSCert, &file.TLSKey, &file.NATS.Credentials, &file.NATS.CA, &file.NATS.Cert, &file.NATS.Key} {
			if *named != "" && !filepath.IsAbs(*named) {
				*named = filepath.Join(filepath.Dir(path), *named)
			}
		}
		err = c.apply(&file)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (c *Config) apply(file *configFile) error {
	c.DataDir, c.Address = cmp.Or(file.Data, c.DataDir), cmp.Or(file.Listen, c.Address)
	problems := []error{file.DrainTime.into("drain_time", duration(&c.DrainTime)), file.NATS.apply(&c.NATS)}
	c.OTLP, c.TrustedProxies = file.OTLP, file.Proxies
	c.TLSCert, c.TLSKey, c.Origins, c.Identity = file.TLSCert, file.TLSKey, file.Origins, Identity(file.Identity)
	problems = append(problems, fill("limits", file.Limits, limitSettings(&c.Limits)), fill("rates", file.Rates, map[string]setting{
		"user": atLeast(0, &c.Rates.User), "public": atLeast(0, &c.Rates.Public), "backend": atLeast(0, &c.Rates.Backend), "tenant": atLeast(0, &c.Rates.Tenant),
		"failures": atLeast(0, &c.Rates.Failures),
	}))
	for name, hook := range file.Hooks {
		err := c.SetHookSecret(name, hook.Secret)
		if err == nil && hook.Base64 && !node.HasKeyPrefix(c.Hooks[name]) {
			if c.Hooks[name], err = base64.StdEncoding.AppendDecode(nil, c.Hooks[name]); err != nil {
				err = fmt.Errorf("the secret of webhook %s is not base64", name)
			}
		}
		problems = append(problems, err)
	}
	for name, written := range file.Services {
		service, err := written.resolve()
		if c.Services[name] = service; err != nil {
			problems = append(problems, fmt.Errorf("service %s: %w", name, err))
		}
	}
	return errors.Join(problems...)
}

func (f serviceFile) resolve() (Service, error) {
	service := Service{URL: f.URL, Headers: map[string]string{}}
	maps.Copy(service.Headers, f.Headers)
	for header, variable := range f.SecretHeaders {
		secret, err := secretIn(variable)
		if err != nil {
			return service, fmt.Errorf("secret header %s: %w", header, err)
		}
		service.Headers[header], service.Secrets = secret, append(service.Secrets, secret)
	}
	err := errors.Join(f.Timeout.into("timeout", duration(&service.Timeout)), f.MaxCalls.into("max_calls", count(&service.MaxCalls)))
	return service, err
}
