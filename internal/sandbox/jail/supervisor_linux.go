package jail

import (
	"errors"
	"runtime"
	"sync"
	"syscall"
)

// supervisor starts commands and reports their exits.
type supervisor struct {
	setup *Setup
	forks chan func()
	// shared are the descriptors that go with the answer to the Setup.
	shared []int

	mu       sync.Mutex
	changed  sync.Cond // signals children
	children bool      // whether any process is left
	commands map[uint32]*command
	counting bool
}

// command is a Run that has not been answered.
type command struct {
	id       uint32
	pid      int
	replyTo  int
	reply    Reply
	exited   bool
	stopping bool
}

func newSupervisor(setup *Setup) *supervisor {
	s := &supervisor{setup: setup, forks: make(chan func()), commands: map[uint32]*command{}}
	s.changed.L = &s.mu
	return s
}

// forker owns the thread that commands are forked from.
func (s *supervisor) forker(confined chan<- error) {
	runtime.LockOSThread()
	if confined != nil {
		confined <- confineThread(s.setup)
	}
	for fork := range s.forks {
		fork()
	}
}

// run starts a command, unless masking failed with err.
func (s *supervisor) run(r *Request, fds []int, err error) {
	c := &command{id: r.ID, replyTo: fds[3]}
	// The lock keeps the reaper from seeing an exit before the command is known.
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.tagNext(r.ID)
		done := make(chan error)
		s.forks <- func() { done <- c.fork(r, fds[:3]) }
		err = <-done
	}
	for _, fd := range fds[:3] {
		syscall.Close(fd)
	}
	if err != nil {
		c.reply = *replyFor(err)
		c.reply.Crowded = errors.Is(err, syscall.EAGAIN)
		s.answer(c)
		return
	}
	if r.Announce {
		send(c.replyTo, &Reply{})
	}
	s.commands[c.id], s.children = c, true
	s.changed.Broadcast()
	if s.setup.Limiter == ByCounting && !s.counting {
		s.counting = true
		go s.police()
	}
}

func (c *command) fork(r *Request, stdio []int) error {
	if err := syscall.Access(r.Dir+"/.", executable); err != nil {
		return during("enter "+r.Dir, err)
	}
	program, err := LookPath(r.Argv[0], r.Dir, r.Env)
	if err == nil {
		c.pid, err = syscall.ForkExec(program, r.Argv, &syscall.ProcAttr{
			Dir: r.Dir, Env: r.Env,
			Files: []uintptr{uintptr(stdio[0]), uintptr(stdio[1]), uintptr(stdio[2])},
			Sys:   &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL},
		})
	}
	return during("start "+r.Argv[0], err)
}

// reap collects every process that ends, orphans included.
func (s *supervisor) reap() {
	for {
		s.mu.Lock()
		for !s.children {
			s.changed.Wait()
		}
		s.mu.Unlock()

		// Only look: collecting outside the lock could race with a fork that failed.
		const anyChild, exited, noWait = 0, 0x4, 0x1000000
		_, _ = call(syscall.SYS_WAITID, anyChild, 0, 0, exited|noWait|syscall.WALL)
		s.collect()
	}
}

func (s *supervisor) collect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WALL, nil)
		if pid <= 0 {
			s.children = !errors.Is(err, syscall.ECHILD)
			break
		}
		for _, c := range s.commands {
			if c.pid == pid && !c.exited {
				c.exited, c.reply.Status = true, uint32(status)
			}
		}
	}
	for _, c := range s.commands {
		if c.exited && !c.stopping {
			c.reply.Crowded = c.reply.Crowded || c.reply.Status != 0 && s.children && s.crowded()
			s.answer(c)
		}
	}
}

// answer reports a command's end. The caller holds the lock.
func (s *supervisor) answer(c *command) {
	delete(s.commands, c.id)
	c.reply.Leftovers = s.children && (!s.setup.Confine || len(processes()) > len(s.commands))
	send(c.replyTo, &c.reply)
	syscall.Close(c.replyTo)
}

func (s *supervisor) look(replyTo int) {
	s.collect()
	s.mu.Lock()
	defer s.mu.Unlock()
	send(replyTo, &Reply{Leftovers: s.children})
	syscall.Close(replyTo)
}

// stop ends a command's tree, and answers only once it is gone.
func (s *supervisor) stop(id uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.commands[id]
	if c == nil || c.stopping {
		return
	}
	c.stopping = true
	go func() {
		crowded := s.crowded()
		end(func() []int { return s.tree(c.id, c.pid) }, grace)
		s.mu.Lock()
		defer s.mu.Unlock()
		c.reply.Stopped, c.reply.Crowded = true, c.reply.Crowded || crowded
		s.answer(c)
	}()
}
