package jail

import (
	"bytes"
	"fmt"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

// The messages are drawn by reflection, so a field left out of the encoding shows here.
func roundTrip[T any, P interface {
	*T
	Message
}](t *rapid.T) {
	sent := rapid.Make[T]().Draw(t, "message")
	data := Encode(P(&sent))
	var got T
	if err := Decode(iotest.OneByteReader(bytes.NewReader(data)), P(&got)); err != nil || fmt.Sprintf("%+v", got) != fmt.Sprintf("%+v", sent) {
		t.Fatalf("got %+v, %v", got, err)
	}
	if Decode(bytes.NewReader(data[:len(data)-1]), P(&got)) == nil {
		t.Fatal("a cut message was accepted")
	}
}

func TestMessagesSurviveTheWire(t *testing.T) {
	rapid.Check(t, roundTrip[Setup])
	rapid.Check(t, roundTrip[Request])
	rapid.Check(t, roundTrip[Reply])
}
