package jail

import (
	"slices"
	"strconv"
	"syscall"
	"time"
	"unsafe"
)

// grace is how long a process has between TERM and KILL.
const grace = time.Second

// A command's processes are known by a tag that they inherit through any
// setsid or double fork: the soft RLIMIT_LOCKS, which Linux stores but no
// longer enforces. In a jail, seccomp keeps them from changing it.

func (s *supervisor) tag(id uint32) uint64 { return uint64(s.setup.Tag)<<32 | uint64(id) }

// tagNext sets the tag that the next command inherits. Should that be
// forbidden, the command is still known by its session.
func (s *supervisor) tagNext(id uint32) {
	var limit syscall.Rlimit
	if syscall.Getrlimit(rlimitLocks, &limit) == nil {
		limit.Cur = s.tag(id)
		_ = syscall.Setrlimit(rlimitLocks, &limit)
	}
}

func tagOf(pid int) uint64 {
	var limit [2]uint64
	_, _ = call(syscall.SYS_PRLIMIT64, uintptr(pid), rlimitLocks, 0, uintptr(unsafe.Pointer(&limit)))
	return limit[0]
}

// tree lists the processes that descend from a command. Its leader may be zero.
func (s *supervisor) tree(id uint32, leader int) []int {
	return slices.DeleteFunc(processes(), func(pid int) bool {
		session, _ := call(syscall.SYS_GETSID, uintptr(pid))
		return (leader == 0 || session != leader) && tagOf(pid) != s.tag(id)
	})
}

// processes lists all but this one.
func processes() (pids []int) {
	dir, err := syscall.Open("/proc", syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(dir)
	self, buf := syscall.Getpid(), make([]byte, 8<<10)
	for {
		n, _ := syscall.ReadDirent(dir, buf)
		if n <= 0 {
			return pids
		}
		_, _, names := syscall.ParseDirent(buf[:n], -1, nil)
		for _, name := range names {
			if pid, err := strconv.Atoi(name); err == nil && pid != self {
				pids = append(pids, pid)
			}
		}
	}
}

// endAll ends every process that any command started.
func (s *supervisor) endAll(patience time.Duration) {
	s.mu.Lock()
	idle := !s.children
	for _, c := range s.commands {
		c.reply.Stopped = true
	}
	s.mu.Unlock()
	if idle || s.setup.Confine && patience == 0 {
		return // the kernel empties a namespace when its first process exits
	}
	end(func() []int {
		return slices.DeleteFunc(processes(), func(pid int) bool {
			return !s.setup.Confine && uint32(tagOf(pid)>>32) != s.setup.Tag
		})
	}, patience)
	s.collect()
}

// end sends TERM, then after a while KILL, and waits until list is empty.
func end(list func() []int, patience time.Duration) {
	if patience > 0 {
		pids := list()
		signal(pids, syscall.SIGTERM)
		signal(pids, syscall.SIGCONT)
		if await(patience, func() bool { return len(list()) == 0 }) {
			return
		}
	}
	// A process stuck in the kernel must not hold up the answer for ever.
	const limit = 5 * time.Second
	// Freeze first: each kill would make room for the survivors to fork again.
	var frozen []int
	await(limit, func() bool {
		before := frozen
		frozen = list()
		signal(frozen, syscall.SIGSTOP)
		return slices.Equal(before, frozen)
	})
	await(limit, func() bool {
		pids := list()
		signal(pids, syscall.SIGKILL)
		return len(pids) == 0
	})
}

func signal(pids []int, sig syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, sig) // it may be gone already
	}
}

func await(limit time.Duration, done func() bool) bool {
	start := time.Now()
	for pause := time.Millisecond; !done(); pause = min(2*pause, 20*time.Millisecond) {
		if time.Since(start) > limit {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// census counts the jail's threads, in all and by command.
func census() (total int, byCommand map[uint32]int) {
	byCommand = map[uint32]int{}
	for _, pid := range processes() {
		var st syscall.Stat_t
		if syscall.Stat("/proc/"+strconv.Itoa(pid)+"/task", &st) == nil {
			threads := int(st.Nlink) - 2
			total += threads
			byCommand[uint32(tagOf(pid))] += threads
		}
	}
	return total, byCommand
}

func (s *supervisor) crowded() bool {
	if !s.setup.Confine {
		return false
	}
	total, _ := census()
	return total >= s.setup.MaxTasks*3/4
}

// police kills the largest command whenever the jail is over its limit. It
// runs only while there are processes, and only if the kernel sets no limit.
func (s *supervisor) police() {
	for busy := true; busy; {
		time.Sleep(50 * time.Millisecond)
		total, byCommand := census()
		var largest uint32
		for id, threads := range byCommand {
			if threads > byCommand[largest] {
				largest = id
			}
		}
		over := total > s.setup.MaxTasks

		s.mu.Lock()
		if c := s.commands[largest]; over && c != nil {
			c.reply.Crowded = true
		}
		busy = s.children
		s.counting = busy
		s.mu.Unlock()
		if over {
			end(func() []int { return s.tree(largest, 0) }, 0)
		}
	}
}
