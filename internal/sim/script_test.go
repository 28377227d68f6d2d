package sim

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"regexp"
	"strconv"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/scripted"
)

// script is everything about a play but its schedule. It is a pure function of its
// seed, so that a reply that a crash lost is given again the same.
type script uint64

func (s script) random(about ...any) *rand.Rand {
	h := fnv.New64a()
	fmt.Fprint(h, about...)
	return rand.New(rand.NewPCG(uint64(s), h.Sum64()))
}

func (s script) strands() []string {
	return []string{"main", "left", "right"}[:1+s.random("strands").IntN(3)]
}

// input is a message whose text is unique in its play.
type input struct {
	strand, text string
	steer        bool
}

func (s script) inputs() []input {
	var inputs []input
	r := s.random("inputs")
	for _, strand := range s.strands() {
		for i := range 1 + r.IntN(2) {
			inputs = append(inputs, input{strand: strand, text: fmt.Sprintf("task-%s-%d", strand, i)})
		}
	}
	return inputs
}

// compactAt makes some scripts outgrow their context.
func (s script) compactAt() int { return []int{0, 1500}[s%2] }

// padding makes a result take room.
const padding = `
Lorem ipsum dolor sit amet, consectetur adipiscing elit, sed do eiusmod tempor incididunt ut labore et dolore magna
aliqua. Ut enim ad minim veniam, quis nostrud exercitation ullamco laboris nisi ut aliquip ex ea commodo consequat.
Duis aute irure dolor in reprehenderit in voluptate velit esse cillum dolore eu fugiat nulla pariatur. Excepteur sint
occaecat cupidatat non proident, sunt in culpa qui officia deserunt mollit anim id est laborum.`

var (
	taskName = regexp.MustCompile(`(?m)^(task-\w+-\d)$`)
	progress = regexp.MustCompile(`(task-\w+-\d) has had (\d+)`)
)

// position is the task that a request is working on, and the replies that it has had.
// After a compaction it knows the task only if the checkpoint has kept it.
func position(req model.Request) (task string, replies int) {
	for _, m := range req.Messages {
		if m.Role == model.User {
			for _, found := range taskName.FindAllStringSubmatch(m.Text(), -1) {
				task, replies = found[1], 0
			}
		}
		for _, found := range progress.FindAllStringSubmatch(m.Text(), -1) {
			if found[1] == task {
				replies, _ = strconv.Atoi(found[2])
			}
		}
	}
	return task, replies
}

// args are the arguments of every tool. Tag is unique to the call.
type args struct {
	Tag  string `json:"tag"`
	File string `json:"file"`
}

func (s script) turn(task string, replies int) scripted.Turn {
	if replies >= s.random(task).IntN(5) {
		return scripted.Say("answer to " + task)
	}
	turn := scripted.Say(fmt.Sprintf("%s has had %d", task, replies+1))
	r := s.random(task, replies)
	for i := range 1 + r.IntN(4) {
		a := args{Tag: fmt.Sprintf("%s/%d/%d", task, replies, i), File: fmt.Sprint("file", r.IntN(2))}
		kinds := []string{"read", "read", "write", "write", "shell", "remote", "guarded", "guarded", "fail", "missing", "malformed"}
		if kind := kinds[r.IntN(len(kinds))]; kind == "malformed" {
			turn = turn.And("write", `{"tag":"`+a.Tag)
		} else {
			turn = turn.And(kind, a)
		}
	}
	return turn
}

// failures is how many attempts at a turn the provider fails.
func (s script) failures(task string, replies int) int {
	return max(0, s.random("failures", task, replies).IntN(9)-5)
}
