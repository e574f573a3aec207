package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

const (
	workerdVersion = "1.20270101.1"
	restateVersion = "1.8.1"
)

// npmPackage is a peer's program for this platform, as its makers publish it.
type npmPackage struct{ name, version, program string }

var (
	workerdPackage = npmPackage{"@cloudflare/workerd-" + runtime.GOOS + "-" + strings.TrimPrefix(runtime.GOARCH, "amd"), workerdVersion, "workerd"}
	restatePackage = npmPackage{
		"@restatedev/restate-server-" + runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd", "x", 1), restateVersion, "restate-server",
	}
)

func (l *lab) prefix(p npmPackage) string {
	return filepath.Join(l.tools, filepath.Base(p.name)+"-"+p.version)
}

func (l *lab) program(p npmPackage) string {
	return filepath.Join(l.prefix(p), "node_modules", p.name, "bin", p.program)
}

func (l *lab) restateService() string { return filepath.Join(l.tools, "restate-service") }

func (l *lab) installPeers() error {
	for _, p := range []npmPackage{workerdPackage, restatePackage} {
		if _, err := os.Stat(l.program(p)); err == nil {
			continue
		}
		fmt.Fprintf(os.Stderr, "installing %s %s with npm\n", p.name, p.version)
		_, err := runTool(l.ctx, l.tools, nil, "npm", "install", "--prefix", l.prefix(p), "--ignore-scripts", "--no-audit", "--no-fund", p.name+"@"+p.version)
		if err != nil {
			return fmt.Errorf("%w\nWithout Node.js, pass --no-peers", err)
		}
	}
	_, err := runTool(l.ctx, filepath.Join(l.own.root, "bench", "peers", "restate"), nil, "go", "build", "-o", l.restateService(), ".")
	return err
}

func (s *system) startWorkerd() error {
	if err := os.Mkdir(s.data(), 0o700); err != nil {
		return err
	}
	return s.run([]string{"TOKEN=" + s.token}, s.lab.program(workerdPackage), "serve",
		filepath.Join(s.lab.own.root, "bench", "peers", "workerd", "config.capnp"),
		"--socket-addr", "http="+s.address, "--directory-path", "data="+s.data())
}

// Journals of finished invocations are for debugging, and keeping none is faster.
const restateConfig = `
disable-telemetry = true
default-journal-retention = "0s"
log-filter = "warn"
[ingress]
bind-address = %q
[admin]
bind-address = %q
`

func (s *system) startRestate() error {
	ctx := s.lab.ctx
	admin, errAdmin := freeAddress(ctx)
	service, errService := freeAddress(ctx)
	if err := cmp.Or(errAdmin, errService); err != nil {
		return err
	}
	if err := os.WriteFile(s.configFile(), fmt.Appendf(nil, restateConfig, s.address, admin), 0o600); err != nil {
		return err
	}
	s.api = restateAPI{s, admin}
	handlers, err := startProcess(ctx, filepath.Join(s.dir, "service-log"), service, nil, s.lab.restateService(), service)
	if err != nil {
		return err
	}
	s.helpers = append(s.helpers, handlers)
	err = s.run(nil, s.lab.program(restatePackage), "-c", s.configFile(), "--base-dir", s.data(),
		"--bind-ip", "127.0.0.1", "--listen-mode", "tcp", "--default-num-partitions", "4", "--no-logo")
	if err != nil {
		return err
	}
	var last error
	err = waitFor(ctx, time.Minute, func() (bool, error) {
		_, last = s.call(http.MethodPost, "http://"+admin+"/deployments", fmt.Sprintf(`{"uri": "http://%s"}`, service))
		// Enough keys to reach every partition.
		for id := 0; id < 32 && last == nil; id++ {
			_, last = s.state(0, "wallet", id)
		}
		return last == nil, nil
	})
	return errors.Join(err, last)
}
