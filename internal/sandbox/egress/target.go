package egress

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// Target returns a host, NAME:PORT or URL as lower-case NAME:PORT. The port is
// 443 unless the text or its scheme gives another.
func Target(text string) (string, error) {
	bad := fmt.Errorf("%q is not a host; give one name, such as example.com or example.com:8080", text)
	text = strings.TrimSpace(text)
	if address, err := netip.ParseAddr(text); err == nil && address.Is6() {
		text = "[" + text + "]"
	}
	if !strings.Contains(text, "://") {
		text = "//" + text
	}
	u, err := url.Parse(text)
	if err != nil {
		return "", bad
	}
	usual := map[string]string{"http": "80", "ws": "80", "ssh": "22", "git": "9418"}[u.Scheme]
	port, err := strconv.ParseUint(cmp.Or(u.Port(), usual, "443"), 10, 16)
	name, ok := canonicalName(u.Hostname())
	if err != nil || port == 0 || !ok {
		return "", bad
	}
	return net.JoinHostPort(name, strconv.FormatUint(port, 10)), nil
}

func canonicalName(name string) (string, bool) {
	if address, err := netip.ParseAddr(name); err == nil {
		return address.Unmap().String(), address.Zone() == ""
	}
	const longest = 253
	name, err := idna.ToASCII(strings.ToLower(strings.TrimSuffix(name, ".")))
	labels := strings.Split(name, ".")
	// A name that ends in a number, such as 0x7f.1, is an address in disguise to some resolvers.
	last := labels[len(labels)-1]
	disguised := strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x")
	plain := strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == "" && !slices.Contains(labels, "")
	return name, err == nil && len(name) <= longest && plain && !disguised
}

// internal reports whether an address belongs to this machine or a network behind it.
func internal(address netip.Addr) bool {
	if !address.IsGlobalUnicast() || address.IsPrivate() {
		return true
	}
	if nat64 := netip.MustParsePrefix("64:ff9b::/96"); nat64.Contains(address) {
		return internal(netip.AddrFrom4([4]byte(address.AsSlice()[12:])))
	}
	return netip.MustParsePrefix("100.64.0.0/10").Contains(address) || netip.MustParsePrefix("0.0.0.0/8").Contains(address)
}
