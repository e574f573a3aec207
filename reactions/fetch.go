package reactions

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/observe"
)

// longestRetryAfter bounds how long a service can hold up a stream.
const longestRetryAfter = 24 * time.Hour

func (a *attempt) fetch(request *app.HTTPRequest) (answer *app.Answer, err error) {
	if err := a.goOutside(); err != nil {
		return nil, err
	}
	trace := a.cause.Trace
	if tracer := a.engine.tracer; tracer != nil {
		var end func(error)
		trace, end = tracer(trace, observe.OutsideCall, fmt.Sprintf("%.10s %.63s", cmp.Or(request.Method, "GET"), request.Service))
		defer func() {
			if err == nil && answer.Status >= http.StatusBadRequest {
				end(fmt.Errorf("the service answered %d", answer.Status))
			} else {
				end(err)
			}
		}()
	}
	if trace != "" && !slices.ContainsFunc(request.Headers, func(h app.Header) bool { return strings.EqualFold(h.Name, "traceparent") }) {
		request.Headers = append(slices.Clip(request.Headers), app.Header{Name: "traceparent", Value: trace})
	}
	// A longer wait for the service's cap would eat the handler's own time.
	patience := a.engine.limits.AttemptTime / 4
	if deadline, ok := a.ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2)
	}
	if answer, err = a.engine.services.fetch(a.ctx, request, patience, a.engine.limits.StateBytes); err == nil {
		a.askedWait = max(a.askedWait, retryAfter(answer.Headers, a.engine.clock.Now()))
	}
	return answer, err
}

// retryAfter reads the header Retry-After, in seconds or as a date. It is 0 if there is none that can be read.
func retryAfter(headers []app.Header, now int64) time.Duration {
	var wait time.Duration
	for _, header := range headers {
		if header.Name != "Retry-After" {
			continue
		}
		if seconds, err := strconv.ParseFloat(header.Value, 64); err == nil && seconds > 0 {
			wait = time.Duration(min(seconds, longestRetryAfter.Seconds()) * float64(time.Second))
		} else if date, err := http.ParseTime(header.Value); err == nil {
			wait = date.Sub(time.UnixMicro(now))
		}
	}
	return min(max(wait, 0), longestRetryAfter)
}
