package tool

// Everything is the resource that overlaps all others.
const Everything = "*"

// Claim is what a call touches. The zero value touches nothing.
type Claim struct {
	Resource string `json:"resource,omitempty"`
	Write    bool   `json:"write,omitempty"`
}

// Conflicts reports whether two calls must not run at the same time.
// A claim to write [Everything] conflicts even with the zero claim.
func (c Claim) Conflicts(d Claim) bool {
	alone := Claim{Resource: Everything, Write: true}
	switch {
	case c == alone || d == alone:
		return true
	case c.Resource == "" || d.Resource == "" || !c.Write && !d.Write:
		return false
	}
	return c.Resource == d.Resource || c.Resource == Everything || d.Resource == Everything
}
