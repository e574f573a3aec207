package reactions

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/descriptors"
)

const (
	defaultMaxCalls = 16_384
	// maxIdleConnections bounds what a service keeps open after a burst of calls.
	maxIdleConnections = 512
	// A secret shorter than this could occur in a reply by chance.
	minRedactedBytes = 8
)

// Service is an outside HTTP service that handlers may call.
type Service struct {
	// URL is the base that handlers' paths are added to.
	URL string
	// Headers go with every call, over any of the handler's.
	Headers map[string]string
	// Secrets are hidden wherever a reply or an error repeats them.
	Secrets []string
	// Timeout bounds one call. Zero leaves that to the attempt's time limit.
	Timeout time.Duration
	// MaxCalls bounds the calls in progress. Zero means 16,384, or what the limit on open files allows.
	MaxCalls int
	// Transport, if set, replaces the network.
	Transport http.RoundTripper
}

// Services are the only hosts that handlers can reach.
type Services struct {
	byName map[string]*service
	// calls holds a token for each call in progress, to any service.
	calls chan struct{}
}

type service struct {
	Service
	name     string
	base     *url.URL
	calls    chan struct{}
	redactor *strings.Replacer
}

// NewServices checks the operator's services.
func NewServices(configured map[string]Service) (Services, error) {
	all := Services{byName: map[string]*service{}, calls: make(chan struct{}, descriptors.ForCalls())}
	for name, config := range configured {
		if err := app.CheckName("service", name); err != nil {
			return all, err
		}
		s, err := newService(name, config)
		if err != nil {
			return all, fmt.Errorf("service %s: %w", name, err)
		}
		all.byName[name] = s
	}
	return all, nil
}

func newService(name string, config Service) (*service, error) {
	base, err := url.Parse(config.URL)
	switch {
	case err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "":
		return nil, errors.New("the URL must look like https://host/path")
	case base.User != nil || base.RawQuery != "" || base.Fragment != "":
		return nil, errors.New("the URL must have no user, query or fragment; put credentials in a secret header")
	case config.Timeout < 0 || config.MaxCalls < 0:
		return nil, errors.New("the timeout and the cap on calls must not be negative")
	}
	for header, value := range config.Headers {
		if !httpguts.ValidHeaderFieldName(header) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("the header %q has a character that HTTP forbids", header)
		}
	}
	var hidden []string
	for _, secret := range config.Secrets {
		// "Bearer abc" may come back as "abc".
		for _, part := range append([]string{secret}, strings.Fields(secret)...) {
			if len(part) >= minRedactedBytes {
				hidden = append(hidden, part, "[redacted]")
			}
		}
	}
	// By default a service that hangs leaves some descriptors to the others.
	maxCalls := cmp.Or(config.MaxCalls, min(defaultMaxCalls, descriptors.ForCalls()*7/8))
	s := &service{config, name, base, make(chan struct{}, maxCalls), strings.NewReplacer(hidden...)}
	if s.Transport == nil {
		transport := http.DefaultTransport.(*http.Transport).Clone()
		transport.Proxy, transport.MaxIdleConns, transport.MaxIdleConnsPerHost = nil, 0, min(maxCalls, maxIdleConnections, descriptors.ForCalls()/8)
		transport.MaxResponseHeaderBytes = 1 << 20
		s.Transport = transport
	}
	return s, nil
}

func (all Services) close() {
	for _, s := range all.byName {
		(&http.Client{Transport: s.Transport}).CloseIdleConnections()
	}
}

func (all Services) fetch(ctx context.Context, request *app.HTTPRequest, patience time.Duration, maxBytes int) (*app.Answer, error) {
	s := all.byName[request.Service]
	if s == nil {
		return nil, app.Errorf(app.HandlerFailed, "no service %.63q is configured; start the server with --service %.63[1]s=URL", request.Service)
	}
	queued := time.NewTimer(patience)
	defer queued.Stop()
	for _, calls := range []chan struct{}{s.calls, all.calls} {
		select {
		case calls <- struct{}{}:
			defer func() { <-calls }()
		case <-queued.C:
			return nil, app.Errorf(app.Unavailable, "service %s is at its cap of %d calls", s.name, cap(calls))
		case <-ctx.Done():
			return nil, app.Errorf(app.Unavailable, "the attempt ended while it waited for service %s", s.name)
		}
	}
	if s.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.Timeout)
		defer cancel()
	}
	answer, err := s.exchange(ctx, request, maxBytes)
	if err == nil {
		return answer, nil
	}
	code := app.HandlerFailed
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		code, err = app.Timeout, errors.New("no answer in time")
	}
	return nil, app.Errorf(code, "service %s: %.500s", s.name, s.redactor.Replace(err.Error()))
}

// exchange uses the transport without a client, so that no redirect is followed.
func (s *service) exchange(ctx context.Context, request *app.HTTPRequest, maxBytes int) (*app.Answer, error) {
	if len(request.Body) > maxBytes {
		return nil, fmt.Errorf("the request is past the limit of %d bytes", maxBytes)
	}
	outgoing, err := s.prepare(ctx, request)
	if err != nil {
		return nil, err
	}
	response, err := s.Transport.RoundTrip(outgoing)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(maxBytes)+1))
	if err != nil {
		return nil, err
	}
	if len(body) > maxBytes {
		return nil, fmt.Errorf("the reply is past the limit of %d bytes", maxBytes)
	}
	if len(s.Secrets) > 0 {
		body = []byte(s.redactor.Replace(string(body)))
	}
	answer := &app.Answer{Status: int64(response.StatusCode), Body: body}
	for _, name := range slices.Sorted(maps.Keys(response.Header)) {
		for _, value := range response.Header[name] {
			answer.Headers = append(answer.Headers, app.Header{Name: name, Value: s.redactor.Replace(value)})
		}
	}
	return answer, nil
}

var (
	methods = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}
	// These steer where a request goes, or hide the reply from redaction.
	reservedHeaders = []string{
		"Host", "Forwarded", "X-Forwarded-Host", "X-Original-Url", "X-Rewrite-Url", "Connection", "Upgrade", "Te",
		"Transfer-Encoding", "Content-Length", "Proxy-Authorization", "Proxy-Connection", "Accept-Encoding",
	}
)

func (s *service) prepare(ctx context.Context, request *app.HTTPRequest) (*http.Request, error) {
	method := cmp.Or(request.Method, "GET")
	if !slices.Contains(methods, method) {
		return nil, fmt.Errorf("the method %.20q is not one of %v", method, methods)
	}
	path, err := url.ParseRequestURI(request.Path)
	if err != nil || !strings.HasPrefix(request.Path, "/") || escapesBase(path.Path) || strings.ContainsAny(path.RawQuery, " #") {
		return nil, fmt.Errorf("the path %.200q must start with one / and stay below it", request.Path)
	}
	address := strings.TrimSuffix(s.base.String(), "/") + path.RequestURI()
	outgoing, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(request.Body))
	if err != nil {
		return nil, err
	}
	for _, header := range request.Headers {
		if slices.Contains(reservedHeaders, http.CanonicalHeaderKey(header.Name)) ||
			!httpguts.ValidHeaderFieldName(header.Name) || !httpguts.ValidHeaderFieldValue(header.Value) {
			return nil, fmt.Errorf("the header %.80q is reserved or malformed", header.Name)
		}
		outgoing.Header.Add(header.Name, header.Value)
	}
	for name, value := range s.Headers {
		outgoing.Header.Set(name, value)
	}
	return outgoing, nil
}

// escapesBase takes a decoded path, and is as suspicious as the laxest server is lenient.
func escapesBase(path string) bool {
	return strings.HasPrefix(path, "//") || strings.Contains(path, `\`) ||
		slices.ContainsFunc(strings.Split(path, "/"), func(segment string) bool {
			segment, _, _ = strings.Cut(segment, ";")
			return segment == ".."
		})
}
