//go:build !linux

package replace

import (
	"errors"
	"os"
)

func openUnnamed(int, uint32) (int, error) { return -1, errors.ErrUnsupported }

func linkUnnamed(*os.File, int, string) error { return errors.ErrUnsupported }
