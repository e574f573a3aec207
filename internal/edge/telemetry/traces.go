package telemetry

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/observe"
)

var spanKinds = map[observe.SpanKind]trace.SpanKind{
	observe.Request: trace.SpanKindServer, observe.Attempt: trace.SpanKindConsumer, observe.OutsideCall: trace.SpanKindClient,
}

// NewTracer sends spans over OTLP/HTTP to a collector. OpenTelemetry's own
// variables set the rest, such as headers and sampling. stop sends what is left.
func NewTracer(ctx context.Context, collector string) (tracer observe.Tracer, stop func(context.Context) error, err error) {
	address, err := url.Parse(collector)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, nil, errors.New("the OTLP collector must look like http://localhost:4318")
	}
	if !strings.HasSuffix(address.Path, "/v1/traces") {
		address = address.JoinPath("v1", "traces")
	}
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(address.String()))
	if err != nil {
		return nil, nil, err
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "actord")), resource.WithFromEnv())
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	spans := provider.Tracer("actord")
	return func(parent string, kind observe.SpanKind, name string, attributes ...string) (string, func(error)) {
		carrier := propagation.MapCarrier{"traceparent": parent}
		ctx, span := spans.Start(propagation.TraceContext{}.Extract(context.Background(), carrier), name, trace.WithSpanKind(spanKinds[kind]))
		for pair := range slices.Chunk(attributes, 2) {
			span.SetAttributes(attribute.String(pair[0], pair[1]))
		}
		propagation.TraceContext{}.Inject(ctx, carrier)
		return carrier["traceparent"], func(err error) {
			if app.CodeOf(err) == app.Rejected {
				span.SetAttributes(attribute.String("actord.rejection", app.AsError(err, app.Rejected).Rejection))
			} else if err != nil {
				span.SetStatus(codes.Error, strings.ToValidUTF8(err.Error(), "?"))
			}
			span.End()
		}
	}, provider.Shutdown, err
}
