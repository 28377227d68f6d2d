// Package sim is for tests. [Sweep] crashes a feature at each commit; the rest is the engine's simulation.
//
// A seed gives a script: strands, inputs, and the model's replies to them. The
// real engine plays it on a real session file, with a fake clock. Every request,
// tool call and outcome waits at a gate, and a seeded scheduler opens one gate at
// a time, so a schedule is repeatable. Each script is played once with no faults,
// and then again with each kind of fault at every point that the first play had.
package sim
