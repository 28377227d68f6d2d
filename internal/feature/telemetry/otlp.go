package telemetry

import (
	"encoding/json"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
)

// These types are OTLP's JSON encoding, in which ids are hex and 64-bit integers are strings.

type otlpSpan struct {
	TraceID    string          `json:"traceId"`
	SpanID     string          `json:"spanId"`
	Parent     string          `json:"parentSpanId,omitempty"`
	Name       string          `json:"name"`
	Kind       int             `json:"kind"`
	Start      int64           `json:"startTimeUnixNano,string"`
	End        int64           `json:"endTimeUnixNano,string"`
	Attributes []otlpAttribute `json:"attributes,omitempty"`
	Events     []otlpEvent     `json:"events,omitempty"`
	Status     otlpStatus      `json:"status,omitzero"`
}

type otlpEvent struct {
	Time       int64           `json:"timeUnixNano,string"`
	Name       string          `json:"name"`
	Attributes []otlpAttribute `json:"attributes,omitempty"`
}

type otlpStatus struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// otlpError differs from the SDK's number for an error.
const otlpError = 2

type otlpAttribute struct {
	Key   string    `json:"key"`
	Value otlpValue `json:"value"`
}

type otlpValue struct {
	String *string    `json:"stringValue,omitempty"`
	Int    *int64     `json:"intValue,omitempty,string"`
	Double *float64   `json:"doubleValue,omitempty"`
	Array  *otlpArray `json:"arrayValue,omitempty"`
}

type otlpArray struct {
	Values []otlpValue `json:"values"`
}

func encodeSpan(s sdk.ReadOnlySpan) (json.RawMessage, error) {
	out := otlpSpan{
		TraceID: s.SpanContext().TraceID().String(), SpanID: s.SpanContext().SpanID().String(), Name: s.Name(), Kind: int(s.SpanKind()),
		Start: s.StartTime().UnixNano(), End: s.EndTime().UnixNano(), Attributes: otlpAttributes(s.Attributes()),
	}
	if s.Parent().IsValid() {
		out.Parent = s.Parent().SpanID().String()
	}
	if s.Status().Code == codes.Error {
		out.Status = otlpStatus{otlpError, s.Status().Description}
	}
	for _, e := range s.Events() {
		out.Events = append(out.Events, otlpEvent{e.Time.UnixNano(), e.Name, otlpAttributes(e.Attributes)})
	}
	return json.Marshal(out)
}

func encodeBatch(resource attributes, spans []json.RawMessage) ([]byte, error) {
	type object = map[string]any
	return json.Marshal(object{"resourceSpans": []object{{
		"resource":   object{"attributes": otlpAttributes(resource)},
		"scopeSpans": []object{{"scope": object{"name": scope}, "spans": spans}},
	}}})
}

func otlpAttributes(list attributes) (out []otlpAttribute) {
	for _, kv := range list {
		var v otlpValue
		switch kv.Value.Type() {
		case attribute.INT64:
			v.Int = new(kv.Value.AsInt64())
		case attribute.FLOAT64:
			v.Double = new(kv.Value.AsFloat64())
		case attribute.STRINGSLICE:
			v.Array = &otlpArray{}
			for _, s := range kv.Value.AsStringSlice() {
				v.Array.Values = append(v.Array.Values, otlpValue{String: &s})
			}
		default:
			v.String = new(kv.Value.AsString())
		}
		out = append(out, otlpAttribute{string(kv.Key), v})
	}
	return out
}
