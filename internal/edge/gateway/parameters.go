package gateway

import (
	"net/url"
	"slices"
	"strconv"

	"github.com/actord/actord/app"
)

const (
	defaultPage = 100
	maxPage     = 1000
)

// parameters reads a query string. Its first error sticks.
type parameters struct {
	url.Values
	err error
}

// parameters refuses names that the route does not take, since a misspelt
// "delay" or filter would otherwise do something else without a word.
func (r *request) parameters(known ...string) *parameters {
	p := &parameters{}
	if r.URL.RawQuery == "" {
		return p
	}
	var err error
	if p.Values, err = url.ParseQuery(r.URL.RawQuery); err != nil {
		p.failf("the query string is malformed: %v", err)
	}
	for name, values := range p.Values {
		if !slices.Contains(known, name) {
			p.failf("%.40s: unknown parameter; this route takes %v", name, known)
		} else if len(values) > 1 {
			p.failf("%s: given more than once", name)
		}
	}
	return p
}

func (p *parameters) failf(format string, args ...any) {
	if p.err == nil {
		p.err = app.Errorf(app.Invalid, format, args...)
	}
}

func (p *parameters) number(name string, fallback, low, high int64) int64 {
	if p.Get(name) == "" {
		return fallback
	}
	return p.parseNumber(name, p.Get(name), low, high)
}

func (p *parameters) parseNumber(name, text string, low, high int64) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < low || n > high {
		p.failf("%s: %.40q is not a number from %d to %d", name, text, low, high)
	}
	return n
}

func (p *parameters) limit() int64 { return p.number("limit", defaultPage, 1, maxPage) }

func (p *parameters) flag(name string) bool {
	if p.Get(name) == "" {
		return p.Has(name)
	}
	set, err := strconv.ParseBool(p.Get(name))
	if err != nil {
		p.failf("%s: %.40q is neither true nor false", name, p.Get(name))
	}
	return set
}
