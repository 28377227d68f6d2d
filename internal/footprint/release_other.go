//go:build !linux

package footprint

func release() {}
