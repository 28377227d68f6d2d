package telemetry

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

type attributes = []attribute.KeyValue

// activity is a run, request or call in progress. It becomes a span and a line of the log.
type activity struct {
	t     *Telemetry
	what  string
	began time.Time
	span  trace.Span
	known attributes
}

// kind is a sort of activity, by its names in the log and in a trace.
type kind struct {
	what, operation string
	span            trace.SpanKind
}

func (t *Telemetry) begin(parent *activity, run record.RunID, k kind, subject string, known ...attribute.KeyValue) *activity {
	ctx := context.Background()
	if parent != nil {
		ctx = trace.ContextWithSpan(ctx, parent.span)
	}
	known = append(known, attribute.String("gen_ai.operation.name", k.operation),
		attribute.String("gen_ai.conversation.id", t.config.Session), attribute.String("heddle.run", string(run)))
	a := &activity{t: t, what: k.what, began: time.Now(), known: known}
	_, a.span = t.tracer.Start(ctx, k.operation+" "+subject, trace.WithSpanKind(k.span), trace.WithAttributes(known...))
	a.log(slog.LevelDebug, k.what+" started", nil)
	return a
}

// fault is why an activity did not succeed. The zero value is success.
type fault struct {
	class string
	// text may quote a prompt or a result, and so counts as content.
	text  string
	level slog.Level
}

// panicked is the fault of an activity until it has returned.
func panicked() fault { return fault{class: "panic", level: slog.LevelError} }

func (a *activity) end(f fault, learned attributes) {
	if f.class != "" {
		learned = append(learned, attribute.String("error.type", f.class))
		description := f.class
		if a.t.config.Content && f.text != "" {
			description = a.t.clean(f.text)
			learned = append(learned, attribute.String("heddle.error.message", description))
		}
		a.span.SetStatus(codes.Error, description)
	}
	a.span.SetAttributes(learned...)
	a.span.End()
	a.log(f.level, a.what, append(learned, attribute.Int64("duration_ms", time.Since(a.began).Milliseconds())))
}

// note reports something that happened along the way.
func (a *activity) note(level slog.Level, what string, details ...attribute.KeyValue) {
	a.span.AddEvent(what, trace.WithAttributes(details...))
	a.log(level, what, details)
}

func (a *activity) log(level slog.Level, message string, more attributes) {
	ctx := context.Background()
	if !a.t.log.Enabled(ctx, level) {
		return
	}
	var fields []slog.Attr
	for _, kv := range slices.Concat(a.known, more) {
		fields = append(fields, slog.Any(string(kv.Key), kv.Value.AsInterface()))
	}
	if id := a.span.SpanContext(); id.IsValid() {
		fields = append(fields, slog.String("trace_id", id.TraceID().String()), slog.String("span_id", id.SpanID().String()))
	}
	a.t.log.LogAttrs(ctx, level, message, fields...)
}

func usage(u model.Usage) attributes {
	return attributes{
		attribute.Int64("gen_ai.usage.input_tokens", u.Prompt()), attribute.Int64("gen_ai.usage.output_tokens", u.Output),
		attribute.Int64("gen_ai.usage.cache_read.input_tokens", u.CacheRead), attribute.Int64("gen_ai.usage.cache_creation.input_tokens", u.CacheWrite),
	}
}

func cost(usd float64) attribute.KeyValue { return attribute.Float64("heddle.cost_usd", usd) }
