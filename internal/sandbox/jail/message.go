package jail

// Setup describes a jail.
type Setup struct {
	// Confine is false for a bare supervisor, which ignores all below but Tag.
	Confine bool
	// Tag is a random number that tells this jail's processes from others.
	Tag uint32
	// Mounts are made in order. The first is the root.
	Mounts []Mount
	// Loopback brings up a new network. The Reply then comes with a listener
	// on it, and with the user and network namespaces.
	Loopback bool

	// Handled and Scoped are Landlock's rights and scopes. Grants are the exceptions.
	Handled, Scoped uint64
	Grants          []Grant
	// Filter is a seccomp program.
	Filter string

	MaxTasks int
	Limiter  Limiter
}

// Limiter is what holds a jail to MaxTasks.
type Limiter int

// The limiters.
const (
	// ByRlimit does not bind root.
	ByRlimit Limiter = iota
	// ByPidMax is only for kernels where that setting belongs to the namespace.
	ByPidMax
	// ByCounting kills the largest command when a periodic count is over.
	ByCounting
)

// Grant gives Landlock rights beneath a path.
type Grant struct {
	Path   string
	Rights uint64
}

// Mount puts something at Target. No path may pass through a symlink.
type Mount struct {
	Kind           Kind
	Target, Source string
	// Changes is the directory in the jail where a Layer keeps its changes, if not in memory.
	Changes string
}

// Kind is what a Mount puts in place.
type Kind int

// The kinds of mount. In a Setup, Source is a path on the host, except for
// Layer. In a Request it is a path in the jail.
const (
	ReadOnly Kind = iota // Source, read-only
	Writable             // Source as it is; over itself, it stops renames
	Device               // Source, whose devices can be opened
	Hidden               // a file or directory that cannot be opened
	Skeleton             // a read-only directory that holds only later mounts
	Memory               // an empty, writable directory
	Layer                // Source, with changes kept apart
	Link                 // a symlink to Source
	Proc
	Terminals
)

// Request is one order.
type Request struct {
	Op Op
	// ID names a command. It is never zero.
	ID        uint32
	Argv, Env []string
	Dir       string
	// Masks are put in place before a command starts, unless they still are.
	// Those whose Target is missing are skipped.
	Masks []Mount
	// Announce asks for an empty Reply once the command has started, before the one for its end.
	Announce bool
}

// Op is the verb of a Request.
type Op int

// The verbs.
const (
	// Run comes with four descriptors: the standard three, and a pipe for the Reply.
	Run Op = iota
	// Stop ends a command and all that it started.
	Stop
	// Quit ends every process, giving each the chance to clean up.
	Quit
	// Look comes with a pipe for a Reply, whose Leftovers tells whether any process is left.
	Look
	// Sockets comes with a socket for a Reply, which brings two unbound TCP sockets
	// on the jail's network: one for IPv4 and, if there can be one, one for IPv6.
	Sockets
	// Mask comes with a pipe for a Reply, and only puts the Masks in place.
	Mask
)

// Reply answers a Setup or a Run.
type Reply struct {
	// Failed says what could not be done, and Errno why.
	Failed string
	Errno  uint32
	// Status is the command's wait status.
	Status  uint32
	Stopped bool
	// Crowded reports that the jail was at its limit of processes.
	Crowded bool
	// Leftovers reports that processes other than commands are still running.
	Leftovers bool
}

// Message is a Setup, a Request or a Reply.
type Message interface{ code(*coder) }

func (s *Setup) code(c *coder) {
	c.flag(&s.Confine)
	number(c, &s.Tag)
	list(c, &s.Mounts, (*coder).mount)
	c.flag(&s.Loopback)
	number(c, &s.Handled)
	number(c, &s.Scoped)
	list(c, &s.Grants, func(c *coder, g *Grant) {
		c.text(&g.Path)
		number(c, &g.Rights)
	})
	c.text(&s.Filter)
	number(c, &s.MaxTasks)
	number(c, &s.Limiter)
}

func (r *Request) code(c *coder) {
	number(c, &r.Op)
	number(c, &r.ID)
	list(c, &r.Argv, (*coder).text)
	list(c, &r.Env, (*coder).text)
	c.text(&r.Dir)
	list(c, &r.Masks, (*coder).mount)
	c.flag(&r.Announce)
}

func (r *Reply) code(c *coder) {
	c.text(&r.Failed)
	number(c, &r.Errno)
	number(c, &r.Status)
	c.flag(&r.Stopped)
	c.flag(&r.Crowded)
	c.flag(&r.Leftovers)
}

func (c *coder) mount(m *Mount) {
	number(c, &m.Kind)
	c.text(&m.Target)
	c.text(&m.Source)
	c.text(&m.Changes)
}
