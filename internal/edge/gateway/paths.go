package gateway

import (
	"context"
	"net/http"
	"net/url"
	"strings"
)

// A path can hold any id, percent-encoded. Two habits of net/http get in the way:
// url.URL takes %2F for a separator if the path also has a character that should
// have been encoded, and http.ServeMux matches no segment that is just %2F.

const (
	encodedSlash = "%2F"
	// slashStandIn is what the mux sees in the place of a lone encodedSlash.
	slashStandIn = encodedSlash + encodedSlash
)

type exactURLKey struct{}

// routable returns a request that the mux splits where its sender did.
func routable(r *http.Request) *http.Request {
	if r.URL.RawPath == "" {
		return r
	}
	// A server that mounts the API may have rewritten only the decoded path.
	if decoded, _ := url.PathUnescape(r.URL.RawPath); decoded != r.URL.Path {
		return r
	}
	var exact, masked []string
	for segment := range strings.SplitSeq(r.URL.RawPath, "/") {
		text, _ := url.PathUnescape(segment) // parsing the URL has checked it
		if exact = append(exact, url.PathEscape(text)); text == "/" {
			masked = append(masked, slashStandIn)
		} else {
			masked = append(masked, url.PathEscape(text))
		}
	}
	routed := r.WithContext(context.WithValue(r.Context(), exactURLKey{}, withSegments(*r.URL, exact)))
	routed.URL = withSegments(*r.URL, masked)
	return routed
}

func withSegments(u url.URL, encoded []string) *url.URL {
	u.RawPath = strings.Join(encoded, "/")
	u.Path, _ = url.PathUnescape(u.RawPath)
	return &u
}

// restorePath undoes routable's stand-ins, once the mux has matched.
func restorePath(r *http.Request) {
	if r.URL.RawPath == "" {
		return
	}
	exact, ok := r.Context().Value(exactURLKey{}).(*url.URL)
	if !ok {
		return
	}
	r.URL = exact
	segments := strings.Split(r.URL.RawPath, "/")
	for i, wildcard := range strings.Split(r.Pattern, "/") {
		if segments[i] == encodedSlash {
			r.SetPathValue(strings.Trim(wildcard, "{}"), "/")
		}
	}
}
