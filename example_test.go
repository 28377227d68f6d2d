package heddle_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/model/scripted"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	ctx := context.Background()

	weather := tool.Func("weather", "Current weather in a city.",
		func(_ context.Context, in struct{ City string }) (string, error) { return "dry in " + in.City, nil },
		tool.ReplaySafe)

	session, err := heddle.Open(ctx, filepath.Join(dir, "trip.db"), heddle.Agent{
		// Or anthropic.New(anthropic.Config{Model: id}).
		Model:        scripted.New(scripted.Call("weather", `{"City":"Oslo"}`), scripted.Say("Yes, today.")),
		Instructions: "Plan trips.",
		Tools:        []tool.Tool{weather},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()

	for event, err := range session.Stream(ctx, heddle.Text("A dry day in Oslo?")) {
		switch {
		case err != nil:
			log.Fatal(err)
		case event.Type == record.EventCall:
			fmt.Printf("%s %s\n", event.Call.Name, event.Call.Args)
		case event.Type == record.EventText:
			fmt.Print(event.Text)
		}
	}
	// Output:
	// weather {"City":"Oslo"}
	// Yes, today.
}

// A mark written with the message makes it safe to send again after any failure.
func ExampleFacts_Commit() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	session, err := heddle.Open(context.Background(), filepath.Join(dir, "s.db"), heddle.Agent{Model: scripted.New(scripted.Say("On it."))})
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()

	for range 2 {
		_, err := session.Facts().Commit(
			heddle.Expect("seen/ticket-7", 0),
			heddle.Put("seen/ticket-7", true),
			heddle.Deliver(heddle.Main, record.FollowUp, heddle.Text("Look at ticket 7.")),
		)
		fmt.Println("already delivered:", errors.Is(err, heddle.ErrConflict))
	}
	// Output:
	// already delivered: false
	// already delivered: true
}
